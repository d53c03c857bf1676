#include "drivers/gather.hpp"

#include <cstring>

#include "drivers/loop_nest.hpp"

namespace oarlock::cpu {
namespace {

class GatherKernel : public sdk::Kernel {
 public:
  explicit GatherKernel(const Gather& op) : axis_(op.axis) {}

  void run(const sdk::Call& call) const override {
    const sdk::Tensor indices = call.operand(1);
    if (indices.dtype() == DType::kI32) return gather(call, indices.data<int32_t>());
    gather(call, indices.data<int64_t>());
  }

 private:
  template <class Index>
  void gather(const sdk::Call& call, const Index* indices) const {
    const sdk::Tensor x = call.operand(0);
    const AxisSplit split = AxisSplit::around(x.dims(), axis_);
    const int64_t length = split.length, count = call.operand(1).count();
    for (int64_t i = 0; i < count; ++i) {
      sdk::require(indices[i] >= -length && indices[i] < length, "index ", indices[i],
                   " is out of range for an axis of size ", length);
    }
    const int64_t bytes = split.inner * static_cast<int64_t>(size_of(x.dtype()));
    const auto copy_run = [&](int64_t outer, int64_t first, int64_t run) {
      const char* from = x.data<char>() + outer * length * bytes;
      char* to = call.result().data<char>() + outer * count * bytes;
      for (int64_t i = first; i < first + run; ++i) {
        const char* row = from + (indices[i] < 0 ? indices[i] + length : indices[i]) * bytes;
        if (bytes == 4) {
          std::memcpy(to + i * 4, row, 4);  // Compiles to one move.
        } else {
          std::memcpy(to + i * bytes, row, bytes);
        }
      }
    };
    for_ranges(call, split.outer * count, split.inner + kScalarCost,
               [&](int64_t begin, int64_t end, size_t) { for_runs(begin, end, count, copy_run); });
  }

  size_t axis_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Gather& op) {
  return std::make_unique<GatherKernel>(op);
}

}  // namespace oarlock::cpu
