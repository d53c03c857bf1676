// tensor.resize. Each output row blends the input rows it needs, then the pixels of that blend.
#include "drivers/resize.hpp"

#include <cmath>
#include <vector>

#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "micro/isa.hpp"
#include "micro/resample.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kMaxTaps = 4;

// Keys' kernel with a = -0.75.
float cubic_weight(float distance) {
  constexpr float kA = -0.75f;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

class ResizeKernel : public sdk::Kernel {
 public:
  explicit ResizeKernel(const Resize& op)
      : taps_(op.kind == "nearest"  ? 1
              : op.kind == "linear" ? 2
                                    : kMaxTaps),
        half_pixel_(op.coordinates == "half_pixel"),
        align_corners_(op.coordinates == "align_corners"),
        round_half_up_(op.rounding == "half_up"),
        scales_(op.scales.begin(), op.scales.end()) {}

  void prepare(sdk::Preparation& preparation) const override {
    if (preparation.result().count() == 0) return;
    const Volume x(preparation.operand(0)), y(preparation.result());
    Plan& plan = preparation.plan<Plan>();
    for (int axis = 0; axis < Volume::kAxes; ++axis) {
      plan.counts[axis] = axis < x.first_axis ? 1 : taps_;
      const std::span taps = preparation.table<Tap>(y.sizes[axis] * plan.counts[axis]);
      plan.taps[axis] = taps.data();
      taps[0] = {0, 1};
      if (axis < x.first_axis) continue;
      const float step = ratio(axis - x.first_axis, x.sizes[axis], y.sizes[axis]);
      for (int64_t i = 0; i < y.sizes[axis]; ++i) {
        const auto index = static_cast<float>(i);
        const float source = half_pixel_ ? step * (index + 0.5f) - 0.5f : step * index;
        place_taps(source, x.sizes[axis], x.strides[axis], &taps[i * taps_]);
      }
    }
    if (taps_ > 1) {
      preparation.set_scratch(preparation.thread_count() * whole_lines(x.strides[1]) *
                              sizeof(float));
    }
  }

  void run(const sdk::Call& call) const override {
    const Volume x(call.operand(0)), y(call.result());
    const Plan& plan = call.plan<Plan>();
    const int64_t cost = y.sizes[2] * whole_lines(y.channels) * taps_;
    for_ranges(call, y.row_count(), cost, [&](int64_t begin, int64_t end, size_t thread) {
      for (int64_t row = begin; row < end; ++row) {
        Tap rows[kMaxTaps * kMaxTaps];
        const int64_t count = source_rows(plan, y.plane_of(row), row % y.sizes[1], rows);
        BlendJob job{.x = call.operand(0).data<float>() + y.image_of(row) * x.image_stride,
                     .taps = plan.taps[2],
                     .taps_per_pixel = taps_,
                     .pixels = y.sizes[2],
                     .channels = y.channels,
                     .y = call.result().data<float>() + row * y.strides[1],
                     .y_stride = y.strides[2]};
        if (count == 1) {
          job.x += rows[0].offset;
        } else {
          float* blend = call.scratch<float>() + thread * whole_lines(x.strides[1]);
          kernels_.blend({job.x, rows, count, 1, x.strides[1], blend, 0});
          job.x = blend;
        }
        (taps_ == 1 ? kernels_.pick : kernels_.blend)(job);
      }
    });
  }

 private:
  struct Plan {
    const Tap* taps[Volume::kAxes];
    int64_t counts[Volume::kAxes];  // Taps for each output.
  };

  float ratio(int axis, int64_t input, int64_t output) const {
    if (output == 1) return 0;
    if (align_corners_) return static_cast<float>(input - 1) / static_cast<float>(output - 1);
    return scales_.empty() ? static_cast<float>(input) / static_cast<float>(output)
                           : 1 / scales_[axis];
  }

  void place_taps(float source, int64_t size, int64_t stride, Tap* taps) const {
    // A scale far from the sizes' ratio can put the source beyond any integer, or at infinity.
    source = std::min(source, static_cast<float>(size + 2));
    const float cell = std::floor(taps_ == 1 && round_half_up_ ? source + 0.5f : source);
    const float fraction = source - cell;
    const auto nearest = static_cast<int64_t>(cell);
    for (int64_t i = 0; i < taps_; ++i) {
      const int64_t shift = taps_ == kMaxTaps ? i - 1 : i;
      const float distance = std::abs(fraction - static_cast<float>(shift));
      const float weight = taps_ == 1 ? 1 : taps_ == 2 ? 1 - distance : cubic_weight(distance);
      taps[i] = {std::clamp<int64_t>(nearest + shift, 0, size - 1) * stride, weight};
    }
  }

  static int64_t source_rows(const Plan& plan, int64_t plane, int64_t row, Tap* rows) {
    int64_t count = 0;
    for (int64_t i = 0; i < plan.counts[0]; ++i) {
      const Tap outer = plan.taps[0][plane * plan.counts[0] + i];
      for (int64_t j = 0; j < plan.counts[1]; ++j) {
        const Tap inner = plan.taps[1][row * plan.counts[1] + j];
        rows[count++] = {outer.offset + inner.offset, outer.weight * inner.weight};
      }
    }
    return count;
  }

  const ResampleKernels& kernels_ = kernels<ResampleKernels>();
  int64_t taps_;
  bool half_pixel_, align_corners_, round_half_up_;
  std::vector<float> scales_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Resize& op) {
  return std::make_unique<ResizeKernel>(op);
}

}  // namespace oarlock::cpu
