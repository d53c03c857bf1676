#include "micro/resample.hpp"

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

// Below this, partial vectors cost more than they save.
constexpr int64_t kFewChannels = 3;

// kTaps is 0 for any count.
template <int kTaps>
void blend_with(BlendJob job) {
  const int64_t count = kTaps ? kTaps : job.taps_per_pixel;
  for (int64_t pixel = 0; pixel < job.pixels; ++pixel, job.taps += count, job.y += job.y_stride) {
    if (job.channels < kFewChannels) {
      for (int64_t channel = 0; channel < job.channels; ++channel) {
        float sum = 0;
        for (int64_t i = 0; i < count; ++i) {
          sum += job.x[job.taps[i].offset + channel] * job.taps[i].weight;
        }
        job.y[channel] = sum;
      }
      continue;
    }
    Tap fixed[kTaps ? kTaps : 1];
    unroll<kTaps>([&](auto i) OARLOCK_INLINE { fixed[i] = job.taps[i]; });
    for_each_vector(job.channels, [&](int64_t channel, auto part) OARLOCK_INLINE {
      Vec sum = zero();
      const auto take = [&](const Tap& tap) OARLOCK_INLINE {
        sum = hn::MulAdd(part.load(job.x + tap.offset + channel), splat(tap.weight), sum);
      };
      if constexpr (kTaps) {
        unroll<kTaps>([&](auto i) OARLOCK_INLINE { take(fixed[i]); });
      } else {
        for (int64_t i = 0; i < count; ++i) take(job.taps[i]);
      }
      part.store(sum, job.y + channel);
    });
  }
}

void blend(const BlendJob& job) {
  if (job.taps_per_pixel == 2) return blend_with<2>(job);
  if (job.taps_per_pixel == 4) return blend_with<4>(job);
  blend_with<0>(job);
}

// kTaps is 0 for any count.
template <int kTaps>
void add_with(BlendJob job) {
  const int64_t count = kTaps ? kTaps : job.taps_per_pixel;
  const Vec low = splat(job.low), high = splat(job.high);
  for (int64_t pixel = 0; pixel < job.pixels; ++pixel, job.taps += count, job.y += job.y_stride) {
    // Neighbouring vectors share each tap's offset, and their additions overlap.
    const auto add_vectors = [&](int64_t channel, auto... parts) OARLOCK_INLINE {
      Vec sums[] = {(static_cast<void>(parts), zero())...};
#pragma GCC unroll 3
      for (int64_t i = 0; i < count; ++i) {
        const float* from = job.x + job.taps[i].offset + channel;
        int v = 0;
        ((sums[v] += parts.load(from + v * kLanes), ++v), ...);
      }
      int v = 0;
      ((parts.store(clamp_of(sums[v], low, high), job.y + channel + v * kLanes), ++v), ...);
    };
    int64_t channel = 0;
    for (; channel + 2 * kLanes <= job.channels; channel += 2 * kLanes) {
      add_vectors(channel, WholeVector{}, WholeVector{});
    }
    const int64_t rest = job.channels - channel;
    if (rest > kLanes) {
      add_vectors(channel, WholeVector{}, PartialVector{rest - kLanes});
    } else if (rest > 0) {
      add_vectors(channel, PartialVector{rest});
    }
  }
}

void add(const BlendJob& job) { job.taps_per_pixel == 3 ? add_with<3>(job) : add_with<0>(job); }

void pick(const BlendJob& shared) {
  const BlendJob job = shared;  // A copy that the stores cannot alias.
  for (int64_t pixel = 0; pixel < job.pixels; ++pixel) {
    const float* x = job.x + job.taps[pixel].offset;
    float* y = job.y + pixel * job.y_stride;
    if (job.channels == 1) {
      *y = *x;
    } else {
      for_each_vector(job.channels,
                      [&](int64_t i, auto part) { part.store(part.load(x + i), y + i); });
    }
  }
}

}  // namespace

template <>
const ResampleKernels& kernels_for<ResampleKernels, kIsa>() {
  static constexpr ResampleKernels kTable{blend, add, pick};
  return kTable;
}

}  // namespace oarlock::cpu
