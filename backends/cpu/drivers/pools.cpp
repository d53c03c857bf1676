#include "drivers/pools.hpp"

#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "micro/isa.hpp"
#include "micro/pool.hpp"

namespace oarlock::cpu {
namespace {

class SpanPool : public sdk::Kernel {
 public:
  explicit SpanPool(std::string_view kind)
      : pool_row_(kind == "max" ? kernels<PoolKernels>().max : kernels<PoolKernels>().mean) {}

  void prepare(sdk::Preparation& preparation) const override {
    if (preparation.result().count() == 0) return;
    const Volume x(preparation.operand(0)), y(preparation.result());
    const bool is_empty = preparation.operand(0).count() == 0;
    Plan& plan = preparation.plan<Plan>();
    for (int axis = 0; axis < Volume::kAxes; ++axis) {
      const std::span spans = preparation.table<PoolSpan>(y.sizes[axis]);
      const int own = axis - x.first_axis;
      if (own < 0) {
        spans[0] = {0, 1, 1};
      } else {
        cover(own, x.sizes[axis], spans);
      }
      // No memory bounds the other axes of an empty image.
      for (size_t i = 0; is_empty && i < spans.size(); ++i) spans[i].first = spans[i].count = 0;
      plan.spans[axis] = spans.data();
      // A dilation longer than the axis leaves one tap, and could only overflow.
      plan.tap_steps[axis] =
          own < 0 || is_empty ? 0 : std::min(dilation(own), x.sizes[axis]) * x.strides[axis];
      plan.cells *= spans[spans.size() / 2].count;
    }
    preparation.set_flops(static_cast<double>(preparation.result().count()) *
                          static_cast<double>(plan.cells));
  }

  void run(const sdk::Call& call) const override {
    const Volume x(call.operand(0)), y(call.result());
    const Plan& plan = call.plan<Plan>();
    const int64_t cost = y.sizes[2] * whole_lines(y.channels) * (plan.cells + 1);
    for_ranges(call, y.row_count(), cost, [&](int64_t begin, int64_t end, size_t) {
      for (int64_t row = begin; row < end; ++row) {
        const PoolSpan planes = plan.spans[0][y.plane_of(row)],
                       rows = plan.spans[1][row % y.sizes[1]];
        pool_row_({.x = call.operand(0).data<float>() + y.image_of(row) * x.image_stride +
                        planes.first * x.strides[0] + rows.first * x.strides[1],
                   .planes = planes.count,
                   .plane_step = plan.tap_steps[0],
                   .rows = rows.count,
                   .row_step = plan.tap_steps[1],
                   .divisor = planes.divisor * rows.divisor,
                   .spans = plan.spans[2],
                   .outputs = y.sizes[2],
                   .pixel_stride = x.strides[2],
                   .tap_step = plan.tap_steps[2],
                   .channels = y.channels,
                   .y = call.result().data<float>() + row * y.strides[1],
                   .y_stride = y.strides[2]});
      }
    });
  }

 protected:
  // Fills in the span of each output along one of the tensor's spatial axes.
  virtual void cover(int axis, int64_t input_size, std::span<PoolSpan> spans) const = 0;
  virtual int64_t dilation(int /*axis*/) const { return 1; }

 private:
  struct Plan {
    const PoolSpan* spans[Volume::kAxes];
    int64_t tap_steps[Volume::kAxes];
    int64_t cells = 1;  // In a typical window.
  };

  void (*pool_row_)(const PoolRow&);
};

class WindowPoolKernel : public SpanPool {
 public:
  explicit WindowPoolKernel(const Pool& op) : SpanPool(op.kind), op_(op) {}

 private:
  void cover(int axis, int64_t input_size, std::span<PoolSpan> spans) const override {
    cover_windows(op_, axis, input_size, spans);
  }

  int64_t dilation(int axis) const override { return op_.dilations[axis]; }

  Pool op_;
};

class AdaptivePoolKernel : public SpanPool {
 public:
  explicit AdaptivePoolKernel(const AdaptivePool& op) : SpanPool(op.kind) {}

 private:
  void cover(int /*axis*/, int64_t input_size, std::span<PoolSpan> spans) const override {
    const auto outputs = static_cast<int64_t>(spans.size());
    for (int64_t output = 0; output < outputs; ++output) {
      const int64_t first = output * input_size / outputs;
      const int64_t count = ceil_div((output + 1) * input_size, outputs) - first;
      spans[output] = {first, count, count};
    }
  }
};

}  // namespace

void cover_windows(const Pool& op, int axis, int64_t input_size, std::span<PoolSpan> spans) {
  const int64_t taps = op.kernel[axis], stride = op.strides[axis], step = op.dilations[axis];
  const auto outputs = static_cast<int64_t>(spans.size());
  const int64_t overhang =
      std::max<int64_t>(0, (outputs - 1) * stride + (taps - 1) * step + 1 - input_size);
  const int64_t before = op.same ? overhang / 2 : op.pads[axis];
  const int64_t after = op.same ? overhang - before : op.pads[op.kernel.size() + axis];
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t start = output * stride - before;
    const auto taps_before = [&](int64_t position) {
      return position <= start ? 0 : std::min(taps, ceil_div(position - start, step));
    };
    const int64_t skipped = taps_before(0), count = taps_before(input_size) - skipped;
    spans[output] = {count > 0 ? start + skipped * step : 0, count,
                     op.count_padding ? taps_before(input_size + after) : count};
  }
}

std::unique_ptr<sdk::Kernel> make_kernel(const Pool& op) {
  return std::make_unique<WindowPoolKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const AdaptivePool& op) {
  return std::make_unique<AdaptivePoolKernel>(op);
}

}  // namespace oarlock::cpu
