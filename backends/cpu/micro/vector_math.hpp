// Activation functions on float vectors. All propagate NaN and are good to a few parts in 10^7.
// The polynomials are minimax fits for relative error on the stated ranges.
#pragma once

#include "micro/simd.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

// The bounds must not be NaN. x86 returns its second operand when either is NaN.
HWY_INLINE Vec at_least(Vec x, Vec low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}
HWY_INLINE Vec at_most(Vec x, Vec high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(x > high, high, x);
}
HWY_INLINE Vec clamp_of(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

// NaN if either operand is.
HWY_INLINE Vec max_of(Vec a, Vec b) { return hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b); }
HWY_INLINE Vec min_of(Vec a, Vec b) { return hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b); }

// Coefficients come lowest power first.
template <class... Floats>
HWY_INLINE Vec polynomial(Vec x, float constant, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

// The same in a chain half as long: pairs of terms are the coefficients of a polynomial in x^2.
template <class... Floats>
HWY_INLINE Vec paired_polynomial(Vec x, Vec square, float even, float odd, Floats... higher) {
  const Vec pair = hn::MulAdd(x, splat(odd), splat(even));
  if constexpr (sizeof...(higher) < 2) {
    return sizeof...(higher) == 0 ? pair : hn::MulAdd(square, splat((0.0f + ... + higher)), pair);
  } else {
    return hn::MulAdd(paired_polynomial(x, square, higher...), square, pair);
  }
}

// Results below the smallest normal float may be zero.
HWY_INLINE Vec exp_of(Vec x) {
  x = clamp_of(x, splat(-104.0f), splat(89.0f));
  // Adding 1.5 * 2^23 rounds to an integer, which then sits in the low bits.
  const Vec rounder = splat(12582912.0f);
  const Vec shifted = hn::MulAdd(x, splat(1.44269504f), rounder);
  const Vec n = shifted - rounder;
  // ln 2 in two parts, the first short enough that its product with n is exact.
  const Vec r = hn::MulAdd(n, splat(2.12194440e-4f), hn::MulAdd(n, splat(-0.693359375f), x));
  const Vec mantissa = polynomial(r, 1.0f, 1.0f, 0.499999934f, 0.166665205f, 0.0416683899f,
                                  0.00836873621f, 0.00138145581f);
#if HWY_TARGET == HWY_AVX3
  return Vec{_mm512_maskz_scalef_ps(0xffff, mantissa.raw, n.raw)};
#else
  // 2^n as two factors, since n may lie outside a float's exponents.
  const hn::RebindToSigned<FloatTag> ints;
  const auto biased = hn::BitCast(ints, shifted) - hn::Set(ints, 0x4b400000 - 2 * 127);
  const auto half = hn::ShiftRight<1>(biased);
  return mantissa * hn::BitCast(kFloats, hn::ShiftLeft<23>(half)) *
         hn::BitCast(kFloats, hn::ShiftLeft<23>(biased - half));
#endif
}

// 2^x for x <= 0.
HWY_INLINE Vec exp2_of_nonpositive(Vec x) {
  const auto power = [](Vec fraction) OARLOCK_INLINE {
    return polynomial(fraction, 1.0f, 0.693151312f, 0.240164443f, 0.0557999373f, 0.00901699651f,
                      0.00186714602f);
  };
#if HWY_TARGET == HWY_AVX3
  const Vec fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  return Vec{_mm512_maskz_scalef_ps(0xffff, power(fraction).raw, x.raw)};
#else
  // The exponent field of 2^-127 is that of zero.
  x = at_least(x, splat(-127.0f));
  const Vec whole = hn::Floor(x);
  const auto field = hn::BitCast(hn::RebindToSigned<FloatTag>(), whole + splat(12582912.0f + 127));
  return power(x - whole) * hn::BitCast(kFloats, hn::ShiftLeft<23>(field));
#endif
}

// Cheaper than exp_of. Its relative error grows with |x|, which is harmless among the terms of a
// softmax: those have the rounding error of a difference in x already.
HWY_INLINE Vec exp_of_nonpositive(Vec x) { return exp2_of_nonpositive(x * splat(1.44269504f)); }

HWY_INLINE Vec sigmoid_of(Vec x) { return splat(1.0f) / (splat(1.0f) + exp_of(hn::Neg(x))); }
HWY_INLINE Vec silu_of(Vec x) { return x / (splat(1.0f) + exp_of(hn::Neg(x))); }

// Fitted on [0, 9]. The ratio goes on rising past 1 up to the clamp, so large inputs give
// exactly 1.
HWY_INLINE Vec tanh_of(Vec x) {
  x = clamp_of(x, splat(-12.0f), splat(12.0f));
  const Vec square = x * x;
  const Vec top =
      polynomial(square, 1.0f, 0.133810297f, 0.00349559193f, 2.06091408e-5f, 1.33547333e-8f);
  const Vec bottom =
      polynomial(square, 1.0f, 0.467143446f, 0.025876997f, 3.28564085e-4f, 7.77658954e-7f);
  return clamp_of(x * top / bottom, splat(-1.0f), splat(1.0f));
}

// Fitted on [0, 3.9], and saturating as tanh_of does.
HWY_INLINE Vec erf_of(Vec x) {
  x = clamp_of(x, splat(-4.5f), splat(4.5f));
  const Vec square = x * x;
  const Vec top = polynomial(square, 1.12837911f, 0.189667135f, 0.0526681244f, 0.00373835955f,
                             2.85062561e-4f, 2.06647155e-6f);
  const Vec bottom = polynomial(square, 1.0f, 0.501420915f, 0.113819085f, 0.014914304f,
                                0.00115737948f, 3.827002e-5f);
  return clamp_of(x * top / bottom, splat(-1.0f), splat(1.0f));
}

// The logarithm of the normal distribution's tail, fitted on [0, 6] for the tail's absolute error,
// falls ever faster beyond. Unlike 1 + erf, the tail does not cancel for negative x.
HWY_INLINE Vec gelu_of(Vec x) {
  const Vec size = at_most(hn::Abs(x), splat(16.0f));
  const Vec tail = exp2_of_nonpositive(paired_polynomial(
      size, size * size, -1.0f, -1.15110521f, -0.459208197f, -0.0524961788f, 0.0070634209f,
      -1.36937012e-4f, -1.86179957e-4f, 3.93776285e-5f, -2.83490736e-6f));
  return x * hn::IfThenElse(x < zero(), tail, splat(1.0f) - tail);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vec gelu_tanh_of(Vec x) {
  return x / (splat(1.0f) + exp_of(x * polynomial(x * x, -1.59576912f, -0.0713548163f)));
}

HWY_INLINE Vec hard_sigmoid_of(Vec x, Vec slope, Vec offset) {
  return clamp_of(hn::MulAdd(x, slope, offset), zero(), splat(1.0f));
}

HWY_INLINE Vec hard_swish_of(Vec x) { return x * hard_sigmoid_of(x, splat(1.0f / 6), splat(0.5f)); }

HWY_INLINE Vec prelu_of(Vec x, Vec slope) { return hn::IfThenElse(x > zero(), x, x * slope); }

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
