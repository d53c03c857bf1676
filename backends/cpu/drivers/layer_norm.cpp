#include "drivers/layer_norm.hpp"

#include "drivers/loop_nest.hpp"
#include "micro/isa.hpp"
#include "micro/normalize.hpp"

namespace oarlock::cpu {
namespace {

class LayerNormKernel : public sdk::Kernel {
 public:
  explicit LayerNormKernel(const LayerNorm& op)
      : terms_(1), axis_(op.axis), epsilon_(static_cast<float>(op.epsilon)) {}
  explicit LayerNormKernel(const AddLayerNorm& op)
      : terms_(2), epsilon_(static_cast<float>(op.epsilon)) {}

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), addend = call.operand(terms_ - 1), y = call.result();
    const size_t first_axis = terms_ == 2 ? y.rank() - 1 : axis_;
    LoopNest<2> outer;
    for (size_t axis = 0; axis < first_axis; ++axis) {
      outer.add(y.dims()[axis],
                {broadcast_stride(x, y.rank(), axis), broadcast_stride(addend, y.rank(), axis)});
    }
    const auto rows = outer.take_innermost();
    const int64_t columns = sdk::element_count(y.dims().subspan(first_axis));
    const auto optional = [&](size_t index) {
      return call.operand(index) ? call.operand(index).data<float>() : nullptr;
    };
    const auto normalize = [&](int64_t plane, int64_t row, int64_t count) {
      const auto offsets = outer.offsets(plane);
      kernels_.layer_norm({
          .x = x.data<float>() + offsets[0] + row * rows.strides[0],
          .addend =
              terms_ == 2 ? addend.data<float>() + offsets[1] + row * rows.strides[1] : nullptr,
          .scale = optional(terms_),
          .bias = optional(terms_ + 1),
          .y = y.data<float>() + (plane * rows.count + row) * columns,
          .x_stride = rows.strides[0],
          .addend_stride = rows.strides[1],
          .rows = count,
          .columns = columns,
          .epsilon = epsilon_,
      });
    };
    for_ranges(
        call, outer.count() * rows.count, 3 * columns,
        [&](int64_t begin, int64_t end, size_t) { for_runs(begin, end, rows.count, normalize); });
  }

 private:
  const NormalizeKernels& kernels_ = kernels<NormalizeKernels>();
  size_t terms_;
  size_t axis_ = 0;
  float epsilon_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const LayerNorm& op) {
  return std::make_unique<LayerNormKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const AddLayerNorm& op) {
  return std::make_unique<LayerNormKernel>(op);
}

}  // namespace oarlock::cpu
