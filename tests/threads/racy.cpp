// Kernels that copy their operand, with a race planted in each unless `is_racy` is false.

#include "meeting.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::racy {
namespace {

using Vector [[gnu::vector_size(16), gnu::aligned(4)]] = float;
constexpr size_t kLanes = sizeof(Vector) / sizeof(float);

// As the cpu backend's loops do, with one wide access.
void copy_vector(const float* from, float* to) {
  *reinterpret_cast<Vector*>(to) = *reinterpret_cast<const Vector*>(from);
}

class Copy : public sdk::Kernel {
 public:
  explicit Copy(sdk::Op op)
      : is_racy_(op.bool_attr("is_racy")), company_(op.bool_attr("meets") ? 2 : 1) {}

 protected:
  const bool is_racy_;
  const size_t company_;
  mutable Meeting meeting_;
};

// Two tasks copy a vector each. The fault starts the second one element early.
class CopyInTasks : public Copy {
  using Copy::Copy;

  void run(const sdk::Call& call) const override {
    call.parallel_for(2, [&](size_t task, size_t /*thread*/) {
      meeting_.wait_for(company_);
      const size_t start = task * (is_racy_ ? kLanes - 1 : kLanes);
      copy_vector(call.operand(0).data<float>() + start, call.result().data<float>() + start);
    });
  }
};

// It copies through a buffer. The fault takes the kernel's, which all runs share, for the run's.
class CopyThroughBuffer : public Copy {
  using Copy::Copy;

  void prepare(sdk::Preparation& preparation) const override {
    preparation.set_scratch(sizeof(Vector));
  }

  void run(const sdk::Call& call) const override {
    meeting_.wait_for(company_);
    float* buffer = is_racy_ ? shared_buffer_ : call.scratch<float>();
    for (const size_t start : {size_t{0}, kLanes}) {
      copy_vector(call.operand(0).data<float>() + start, buffer);
      copy_vector(buffer, call.result().data<float>() + start);
    }
  }

  mutable float shared_buffer_[kLanes] = {};
};

template <class Kernel>
void add(sdk::Registrar& registrar, const char* name) {
  registrar.add_op(
      {.name = name,
       .signature = "x; is_racy: bool, meets: bool",
       .shape_rule = [](sdk::ShapeQuery& query) { query.set_result(DType::kF32, {2 * kLanes}); }});
  registrar.add_kernel(
      "cpu", name, [](sdk::KernelSetup& setup) { return std::make_unique<Kernel>(setup.op()); });
}

}  // namespace
}  // namespace oarlock::racy

OARLOCK_PLUGIN("racy", "1.0", registrar) {
  using namespace oarlock::racy;
  registrar.add_dialect({.name = "racy"});
  add<CopyInTasks>(registrar, "racy.tasks");
  add<CopyThroughBuffer>(registrar, "racy.runs");
}
