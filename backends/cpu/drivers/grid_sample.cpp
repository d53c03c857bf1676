#include "drivers/grid_sample.hpp"

#include <cmath>

#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "micro/isa.hpp"
#include "micro/resample.hpp"

namespace oarlock::cpu {
namespace {

// The C library's floor is a call on the baseline x86-64. For small values only.
int64_t floor_of(float value) {
  const auto whole = static_cast<int64_t>(value);
  return whole - (static_cast<float>(whole) > value ? 1 : 0);
}

class GridSampleKernel : public sdk::Kernel {
 public:
  explicit GridSampleKernel(const GridSample& op)
      : linear_(op.kind == "linear"),
        zeros_(op.padding == "zeros"),
        reflects_(op.padding == "reflection"),
        align_corners_(op.align_corners) {}

  void run(const sdk::Call& call) const override {
    const Volume x(call.operand(0)), y(call.result());
    const int axes = Volume::kAxes - x.first_axis;
    const auto sample = axes == 1   ? &GridSampleKernel::sample_run<1>
                        : axes == 2 ? &GridSampleKernel::sample_run<2>
                                    : &GridSampleKernel::sample_run<3>;
    const int64_t pixels = y.sizes[0] * y.sizes[1] * y.sizes[2];
    const int64_t cost = (2 * kScalarCost + y.channels) << axes;
    for_ranges(call, y.batch * pixels, cost, [&](int64_t begin, int64_t end, size_t) {
      for_runs(begin, end, pixels, [&](int64_t image, int64_t first, int64_t count) {
        const int64_t pixel = image * pixels + first;
        (this->*sample)(x, call.operand(1).data<float>() + pixel * axes, count,
                        {.x = call.operand(0).data<float>() + image * x.image_stride,
                         .channels = y.channels,
                         .y = call.result().data<float>() + pixel * y.strides[2],
                         .y_stride = y.strides[2]});
      });
    });
  }

 private:
  // Neighbours with equally many taps go to the microkernel together. Taps outside the image are
  // left out rather than given no weight, which would turn an infinity into NaN.
  template <int kAxes>
  void sample_run(const Volume& x, const float* grid, int64_t count, BlendJob job) const {
    constexpr int64_t kBatch = 64;
    constexpr int kCorners = 1 << kAxes;
    Tap taps[kBatch * kCorners];
    job.taps = taps;
    const auto flush = [&] {
      kernels_.blend(job);
      job.y += job.pixels * job.y_stride;
      job.pixels = 0;
    };
    for (int64_t pixel = 0; pixel < count; ++pixel, grid += kAxes) {
      Tap corners[kCorners] = {{0, 1}};
      int corner_count = 1;
      for (int i = 0; i < kAxes; ++i) {
        const int axis = Volume::kAxes - 1 - i;
        Tap along[2];
        const int found = axis_taps(grid[i], x.sizes[axis], x.strides[axis], along);
        for (int side = found; side-- > 0;) {
          for (int j = 0; j < corner_count; ++j) {
            corners[side * corner_count + j] = {corners[j].offset + along[side].offset,
                                                corners[j].weight * along[side].weight};
          }
        }
        corner_count *= found;
      }
      if (job.pixels == kBatch || corner_count != job.taps_per_pixel) flush();
      job.taps_per_pixel = corner_count;
      // The taps past the count are overwritten by the next pixel's.
      std::copy_n(corners, kCorners, taps + job.pixels++ * corner_count);
    }
    flush();
  }

  // Gives the number of taps that lie inside the axis.
  [[gnu::always_inline]] int axis_taps(float position, int64_t size, int64_t stride,
                                       Tap* taps) const {
    const auto last = static_cast<float>(size - 1);
    const float low = align_corners_ ? 0 : -0.5f;
    const float extent = align_corners_ ? last : last + 1;
    float source = (position + 1) * 0.5f * extent;
    if (reflects_ && extent > 0 && (source < 0 || source > extent)) {
      source = std::fmod(std::abs(source), 2 * extent);
      if (source > extent) source = 2 * extent - source;
    }
    source += low;
    if (!zeros_) source = std::min(std::max(source, 0.0f), last);
    if (!(source > -1 && source < last + 1)) return 0;
    const int64_t cell = floor_of(source);
    const float fraction = source - static_cast<float>(cell);
    int count = 0;
    const auto add = [&](int64_t index, float weight) {
      if (index >= 0 && index < size) taps[count++] = {index * stride, weight};
    };
    if (linear_) {
      add(cell, 1 - fraction);
      add(cell + 1, fraction);
    } else {
      add(fraction > 0.5f || (fraction == 0.5f && cell % 2 != 0) ? cell + 1 : cell, 1);
    }
    return count;
  }

  const ResampleKernels& kernels_ = kernels<ResampleKernels>();
  bool linear_, zeros_, reflects_, align_corners_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const GridSample& op) {
  return std::make_unique<GridSampleKernel>(op);
}

}  // namespace oarlock::cpu
