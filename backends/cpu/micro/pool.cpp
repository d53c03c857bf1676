#include "micro/pool.hpp"

#include <cfloat>
#include <cmath>

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

template <bool kMax, int kVectors, class Part>
HWY_INLINE void pool_window(const PoolRow& job, const float* corner, int64_t taps, Vec factor,
                            float* y, Part part) {
  const bool empty = taps == 0 || job.rows == 0 || job.planes == 0;
  const float start = !kMax ? 0.0f : empty ? -FLT_MAX : -INFINITY;
  Vec totals[kVectors];
  unroll<kVectors>([&](auto v) OARLOCK_INLINE { totals[v] = splat(start); });
  for (int64_t plane = 0; plane < job.planes; ++plane) {
    for (int64_t row = 0; row < job.rows; ++row) {
      const float* x = corner + plane * job.plane_step + row * job.row_step;
      for (int64_t tap = 0; tap < taps; ++tap, x += job.tap_step) {
        unroll<kVectors>([&](auto v) OARLOCK_INLINE {
          const Vec cell = part.load(x + v * kLanes);
          totals[v] = kMax ? max_of(totals[v], cell) : totals[v] + cell;
        });
      }
    }
  }
  unroll<kVectors>([&](auto v) OARLOCK_INLINE {
    part.store(kMax ? totals[v] : totals[v] * factor, y + v * kLanes);
  });
}

template <bool kMax>
void pool_row(const PoolRow& shared) {
  const PoolRow job = shared;  // A copy that the stores cannot alias.
  for (int64_t output = 0; output < job.outputs; ++output) {
    const PoolSpan span = job.spans[output];
    const float* x = job.x + span.first * job.pixel_stride;
    float* y = job.y + output * job.y_stride;
    const Vec factor =
        kMax ? zero() : splat(1 / static_cast<float>(1.0 * job.divisor * span.divisor));
    int64_t channel = 0;
    for (; channel + 4 * kLanes <= job.channels; channel += 4 * kLanes) {
      pool_window<kMax, 4>(job, x + channel, span.count, factor, y + channel, WholeVector{});
    }
    for_each_vector(channel, job.channels, [&](int64_t i, auto part) OARLOCK_INLINE {
      pool_window<kMax, 1>(job, x + i, span.count, factor, y + i, part);
    });
  }
}

}  // namespace

template <>
const PoolKernels& kernels_for<PoolKernels, kIsa>() {
  static constexpr PoolKernels kTable{pool_row<true>, pool_row<false>};
  return kTable;
}

}  // namespace oarlock::cpu
