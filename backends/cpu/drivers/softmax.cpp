#include "drivers/softmax.hpp"

#include "drivers/loop_nest.hpp"
#include "micro/isa.hpp"
#include "micro/normalize.hpp"

namespace oarlock::cpu {
namespace {

class SoftmaxKernel : public sdk::Kernel {
 public:
  explicit SoftmaxKernel(const Softmax& op) : axis_(op.axis), log_(op.log) {}

  void run(const sdk::Call& call) const override {
    const AxisSplit split = AxisSplit::around(call.result().dims(), axis_);
    const int64_t length = split.length, inner = split.inner;
    const float* x = call.operand(0).data<float>();
    float* y = call.result().data<float>();
    for_ranges(
        call, split.outer * inner, length * kExpCost, [&](int64_t begin, int64_t end, size_t) {
          if (inner == 1) {
            return kernels_.softmax_each_row(
                {x + begin * length, y + begin * length, length, end - begin, length, log_});
          }
          for_runs(begin, end, inner, [&](int64_t outer, int64_t column, int64_t columns) {
            const int64_t start = outer * length * inner + column;
            kernels_.softmax_each_column({x + start, y + start, inner, length, columns, log_});
          });
        });
  }

 private:
  const NormalizeKernels& kernels_ = kernels<NormalizeKernels>();
  size_t axis_;
  bool log_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Softmax& op) {
  return std::make_unique<SoftmaxKernel>(op);
}

}  // namespace oarlock::cpu
