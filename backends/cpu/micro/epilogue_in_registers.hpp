// The activations that a tile applies to its accumulators.
#pragma once

#include "micro/epilogue.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

template <int kCount>
HWY_INLINE void activate_in_registers(const Epilogue& epilogue, Vec (&sums)[kCount]) {
  if (epilogue.activation == Activation::kClamp) {
    const Vec low = splat(epilogue.low);
    const Vec high = splat(epilogue.high);
    unroll<kCount>([&](auto i) OARLOCK_INLINE { sums[i] = clamp_of(sums[i], low, high); });
  } else if (epilogue.activation == Activation::kHardSwish) {
    const Vec slope = splat(epilogue.slope);
    const Vec offset = splat(epilogue.offset);
    const Vec low = splat(epilogue.low);
    const Vec high = splat(epilogue.high);
    const Vec shift = splat(epilogue.shift);
    unroll<kCount>([&](auto i) OARLOCK_INLINE {
      sums[i] = hn::MulAdd(sums[i], clamp_of(hn::MulAdd(sums[i], slope, offset), low, high), shift);
    });
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
