// Float vectors of the instruction set that this file is being compiled for.
// Only the .cpp files of this folder may include it.
#pragma once

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>
#include <utility>

#include "micro/isa.hpp"

// Keeps a lambda inside its caller, whose vectors would otherwise leave their registers.
#define OARLOCK_INLINE __attribute__((always_inline))

namespace oarlock::cpu {
// Each instruction set has its own copy of these names, which the linker must not merge.
inline namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3   ? Isa::kAvx512
                            : HWY_TARGET == HWY_AVX2 ? Isa::kAvx2
                                                     : Isa::kBaseline;
inline constexpr int kRegisters = kIsa == Isa::kAvx512 || HWY_ARCH_ARM_A64 ? 32 : 16;

using FloatTag = hn::ScalableTag<float>;
using Vec = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr int kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec zero() { return hn::Zero(kFloats); }
HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec v, float* to) { hn::StoreU(v, kFloats, to); }

// The first `count` lanes, 0 to kLanes. No memory past them is touched, and the rest load as zero.
HWY_INLINE Vec load_first(const float* from, int64_t count) {
  if constexpr (kIsa != Isa::kBaseline) {
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
  } else {
    if (count == kLanes) return load(from);
    float lanes[kLanes] = {};
    for (int i = 0; i < kLanes - 1; ++i) {
      if (i < count) lanes[i] = from[i];
    }
    return load(lanes);
  }
}

HWY_INLINE void store_first(Vec v, float* to, int64_t count) {
  if constexpr (kIsa == Isa::kAvx512) {
    hn::BlendedStore(v, hn::FirstN(kFloats, count), kFloats, to);
  } else if (count == kLanes) {
    store(v, to);
  } else {
    // AVX2's masked store is microcoded on AMD.
    float lanes[kLanes];
    store(v, lanes);
    const float* from = lanes;
    if (count & 4) __builtin_memcpy(to, from, 16), to += 4, from += 4;
    if (count & 2) __builtin_memcpy(to, from, 8), to += 2, from += 2;
    if (count & 1) *to = *from;
  }
}

// Stops the compiler from loading a value again for each instruction that uses it.
HWY_INLINE void keep_in_register([[maybe_unused]] Vec& v) {
#if HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#endif
}

// Hides where a pointer came from. The compiler would otherwise keep an offset for each step of an
// unrolled loop, and spill them all.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// Calls `body` with the compile-time constants 0 to kCount - 1, so that arrays stay in registers.
template <int kCount, class Body>
HWY_INLINE void unroll(Body body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) OARLOCK_INLINE {
    (body(std::integral_constant<int, kIndex>{}), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
