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
    const Vec six = splat(6.0f);
    const Vec three = splat(3.0f);
    const Vec scale = splat(epilogue.alpha * (1.0f / 6));
    const Vec shift = splat(epilogue.beta);
    unroll<kCount>([&](auto i) OARLOCK_INLINE {
      sums[i] = hn::MulAdd(sums[i] * scale, clamp_of(sums[i] + three, zero(), six), shift);
    });
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
