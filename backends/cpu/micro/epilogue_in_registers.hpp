// The activations that a tile applies to its accumulators.
#pragma once

#include "micro/epilogue.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

template <int kCount>
HWY_INLINE void activate_in_registers(const Epilogue& epilogue, Vec (&sums)[kCount]) {
  if (epilogue.activation == Activation::kClamp) {
    const Vec low = splat(epilogue.alpha);
    const Vec high = splat(epilogue.beta);
    unroll<kCount>([&](auto i) OARLOCK_INLINE { sums[i] = clamp_of(sums[i], low, high); });
  } else if (epilogue.activation == Activation::kHardSwish) {
    // Alpha goes into the hard sigmoid's line and bounds, where it costs nothing.
    const Vec slope = splat(epilogue.alpha * (1.0f / 6));
    const Vec offset = splat(epilogue.alpha * 0.5f);
    const Vec low = hn::Min(splat(epilogue.alpha), zero());
    const Vec high = hn::Max(splat(epilogue.alpha), zero());
    const Vec shift = splat(epilogue.beta);
    unroll<kCount>([&](auto i) OARLOCK_INLINE {
      sums[i] = hn::MulAdd(sums[i], clamp_of(hn::MulAdd(sums[i], slope, offset), low, high), shift);
    });
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
