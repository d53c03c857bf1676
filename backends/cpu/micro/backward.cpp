#include "micro/backward.hpp"

#include <cmath>

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

template <int kTaps, class Part>
HWY_INLINE void add_tap_sums(const DepthwiseSums& job, int64_t tap, int64_t channel, Part part) {
  float* const sums = job.sums + tap * job.channels + channel;
  const float* x[kTaps];
  Vec totals[kTaps];
  unroll<kTaps>([&](auto t) OARLOCK_INLINE {
    x[t] = job.x + job.taps[tap + t] + channel;
    totals[t] = part.load(sums + t * job.channels);
  });
  const float* gradient = job.gradient + channel;
  for (int64_t pixel = 0; pixel < job.pixels; ++pixel, gradient += job.channels) {
    const Vec factor = part.load(gradient);
    const int64_t window = job.windows[pixel];
    unroll<kTaps>([&](auto t) OARLOCK_INLINE {
      totals[t] = hn::MulAdd(factor, part.load(x[t] + window), totals[t]);
    });
  }
  unroll<kTaps>([&](auto t) OARLOCK_INLINE { part.store(totals[t], sums + t * job.channels); });
}

// Kernels of 9, 25 and 49 taps leave nothing, or little, for the slow last loop.
void add_depthwise_sums(const DepthwiseSums& job) {
  for_each_vector(job.channels, [&](int64_t channel, auto part) OARLOCK_INLINE {
    int64_t tap = 0;
    for (; job.tap_count - tap == 9; tap += 9) add_tap_sums<9>(job, tap, channel, part);
    for (; job.tap_count - tap >= 5; tap += 5) add_tap_sums<5>(job, tap, channel, part);
    for (; tap < job.tap_count; ++tap) add_tap_sums<1>(job, tap, channel, part);
  });
}

template <bool kMax>
void spread_row(const PoolRow& shared, float* x_gradient) {
  const PoolRow job = shared;  // A copy that the stores cannot alias.
  for (int64_t output = 0; output < job.outputs; ++output) {
    const PoolSpan span = job.spans[output];
    for_each_vector(job.channels, [&](int64_t channel, auto part) OARLOCK_INLINE {
      const auto for_each_cell = [&](auto visit) OARLOCK_INLINE {
        for (int64_t plane = 0; plane < job.planes; ++plane) {
          for (int64_t row = 0; row < job.rows; ++row) {
            int64_t at = plane * job.plane_step + row * job.row_step +
                         span.first * job.pixel_stride + channel;
            for (int64_t tap = 0; tap < span.count; ++tap, at += job.tap_step) visit(at);
          }
        }
      };
      const auto add = [&](int64_t at, Vec share) OARLOCK_INLINE {
        part.store(part.load(x_gradient + at) + share, x_gradient + at);
      };
      Vec left = part.load(job.y + output * job.y_stride + channel);
      if constexpr (kMax) {
        Vec largest = splat(-INFINITY);
        for_each_cell([&](int64_t at)
                          OARLOCK_INLINE { largest = max_of(largest, part.load(job.x + at)); });
        for_each_cell([&](int64_t at) OARLOCK_INLINE {
          const Vec cell = part.load(job.x + at);
          const auto wins = hn::Or(cell == largest, hn::IsNaN(cell));
          add(at, hn::IfThenElseZero(wins, left));
          left = hn::IfThenZeroElse(wins, left);
        });
      } else {
        const Vec share = left / splat(static_cast<float>(1.0 * job.divisor * span.divisor));
        for_each_cell([&](int64_t at) OARLOCK_INLINE { add(at, share); });
      }
    });
  }
}

}  // namespace

template <>
const BackwardKernels& kernels_for<BackwardKernels, kIsa>() {
  static constexpr BackwardKernels kTable{add_depthwise_sums, spread_row<true>, spread_row<false>};
  return kTable;
}

}  // namespace oarlock::cpu
