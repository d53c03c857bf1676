#include "micro/window_dot.hpp"

#include <algorithm>

#include "micro/vector_loop.hpp"

namespace oarlock::cpu {
namespace {

// With more outputs, a product that has them in the lanes is as fast.
constexpr int kMaxOutputs = kLanes / 4;

template <int kPixels, int kOutputs>
void convolve_tile(const WindowRun& run, int64_t first) {
  Vec sums[kPixels * kOutputs];
  unroll<kPixels * kOutputs>([&](auto i) OARLOCK_INLINE { sums[i] = zero(); });
  const int64_t window_stride = run.window_stride, padded = run.padded_channels;
  for (int64_t row = 0; row < run.kernel_height; ++row) {
    if (!run.input_rows[row]) continue;
    for (int64_t tap = 0; tap < run.taps; ++tap) {
      const float* const input =
          run.input_rows[row] + (run.first_input + first * window_stride + tap * run.tap_stride);
      const float* const weights =
          run.weights + row * run.weight_row_stride + tap * kOutputs * padded;
      for_each_vector(run.channels, [&](int64_t channel, auto part) OARLOCK_INLINE {
        Vec factors[kOutputs];
        unroll<kOutputs>([&](auto output) OARLOCK_INLINE {
          factors[output] = load(weights + output * padded + channel);
        });
        unroll<kPixels>([&](auto pixel) OARLOCK_INLINE {
          const Vec x = part.load(input + pixel * window_stride + channel);
          unroll<kOutputs>([&](auto output) OARLOCK_INLINE {
            Vec& sum = sums[pixel * kOutputs + output];
            sum = hn::MulAdd(x, factors[output], sum);
          });
        });
      });
    }
  }
  unroll<kPixels * kOutputs>([&](auto i) OARLOCK_INLINE {
    run.outputs[first + i / kOutputs][i % kOutputs] =
        hn::GetLane(hn::SumOfLanes(kFloats, sums[i])) + run.bias[i % kOutputs];
  });
}

template <int kOutputs>
void convolve(const WindowRun& run) {
  if constexpr (kOutputs > 1) {
    if (run.output_channels < kOutputs) return convolve<kOutputs - 1>(run);
  }
  constexpr int kPixels = kOutputs == 1 ? 8 : 4;
  if (run.pixels < kPixels) {
    for (int64_t i = 0; i < run.pixels; ++i) convolve_tile<1, kOutputs>(run, i);
    return;
  }
  // The last tile overlaps the one before rather than being cut.
  for (int64_t i = 0; i < run.pixels; i += kPixels) {
    convolve_tile<kPixels, kOutputs>(run, std::min(i, run.pixels - kPixels));
  }
}

}  // namespace

template <>
const WindowDotKernels& kernels_for<WindowDotKernels, kIsa>() {
  static constexpr WindowDotKernels kTable{kLanes, kMaxOutputs, convolve<kMaxOutputs>};
  return kTable;
}

}  // namespace oarlock::cpu
