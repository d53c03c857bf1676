// A dialect that takes part in `oarlock codegen`: its one operator has a kernel for sessions, and
// EmitCpp for generated projects.
#include "oarlock/sdk/emit_cpp.hpp"

namespace {

using namespace oarlock;

constexpr const char* kHeader = R"(#pragma once
#include <cmath>
#include <cstdint>

namespace softsign {
inline void apply(const float* x, float* y, int64_t count, float width) {
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] / (width + std::abs(x[i]));
}
}  // namespace softsign
)";

float width_of(sdk::Op op) { return static_cast<float>(op.float_attr("width")); }

void infer(sdk::ShapeQuery& query) {
  const sdk::Tensor x = query.operand(0);
  sdk::require(x.dtype() == DType::kF32, "takes f32, not ", x.dtype());
  query.set_result(x.dtype(), x.dims());
}

class Softsign : public sdk::Kernel {
 public:
  explicit Softsign(float width) : width_(width) {}

  void run(const sdk::Call& call) const override {
    const float* x = call.operand(0).data<float>();
    float* y = call.result().data<float>();
    for (int64_t i = 0, count = call.result().count(); i < count; ++i) {
      y[i] = x[i] / (width_ + std::abs(x[i]));
    }
  }

 private:
  float width_;
};

// Tensors have the layouts that the kernel takes: here, dense ones.
bool emit(sdk::EmitQuery& query) {
  if (!query.op().is("softsign.apply")) return false;
  query.add_header("softsign/apply.hpp", kHeader);
  const std::string x = query.operand(0), y = query.result();
  query.statement("softsign::apply(", x, ".data<float>(), ", y, ".data<float>(), ", y, ".count(), ",
                  sdk::cpp_literal(width_of(query.op())), ");");
  return true;
}

}  // namespace

OARLOCK_PLUGIN("softsign", "1.0", registrar) {
  registrar.add_dialect({.name = "softsign"});
  registrar.add_op({.name = "softsign.apply",
                    .signature = "x; width: float = 1.0",
                    .doc = "x / (width + |x|).",
                    .shape_rule = infer});
  registrar.add_kernel("cpu", "softsign.apply", [](sdk::KernelSetup& setup) {
    return std::make_unique<Softsign>(width_of(setup.op()));
  });
  sdk::add_emit_cpp<emit>(registrar, "softsign");
}
