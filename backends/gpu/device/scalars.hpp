// Arithmetic on single elements, as the tensor dialect defines it.
#pragma once

#include "device/elements.hpp"
#include "device/opcode.hpp"

namespace oarlock::gpu {

template <class T>
GPU_DEVICE T infinity() {
  return static_cast<T>(bit_cast<float>(uint32_t{0x7f800000}));
}

template <class T>
GPU_DEVICE bool is_nan(T x) {
  if constexpr (kIsFloat<T>) return x != x;  // NOLINT(misc-redundant-expression)
  return false;
}

template <class T>
GPU_DEVICE bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

// Signed overflow is undefined, so integers compute unsigned, where they wrap.
template <class T>
using Wrapping = std::conditional_t<kIsFloat<T>, T, uint64_t>;

template <class T>
GPU_DEVICE T plus(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(b));
}
template <class T>
GPU_DEVICE T minus(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) - Wrapping<T>(b));
}
template <class T>
GPU_DEVICE T times(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
}
template <class T>
GPU_DEVICE T negated(T x) {
  if constexpr (kIsFloat<T>) return -x;
  return minus<T>(0, x);
}

// No compiler fuses this product with the next sum, which could then round to another pixel or
// another step of a range than on other backends.
template <class T>
GPU_DEVICE T rounded_product(T a, T b) {
  if constexpr (kIsFloat<T>) return std::fma(a, b, T(0));
  return times(a, b);
}

// These pass NaN on.
template <class T>
GPU_DEVICE T minimum(T a, T b) {
  return is_nan(b) || b < a ? b : a;
}
template <class T>
GPU_DEVICE T maximum(T a, T b) {
  return is_nan(b) || a < b ? b : a;
}
template <class T>
GPU_DEVICE T clamped(T x, T lowest, T highest) {
  return minimum(maximum(x, lowest), highest);
}

// `how` is kAdd, kMul, kMin or kMax. Anything else gives `next`.
template <class T>
GPU_DEVICE T combined(Opcode how, T total, T next) {
  if (how == Opcode::kAdd) return plus(total, next);
  if (how == Opcode::kMax) return maximum(total, next);
  if (how == Opcode::kMin) return minimum(total, next);
  return how == Opcode::kMul ? times(total, next) : next;
}

// Truncates and saturates, and NaN gives 0.
template <class T>
GPU_DEVICE T from_double(double value) {
  if constexpr (std::is_same_v<T, int64_t>) {
    if (value >= 0x1p63) return INT64_MAX;
    if (value <= -0x1p63) return INT64_MIN;
    if (is_nan(value)) return 0;
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    if (value >= 0x1p64) return UINT64_MAX;
    if (!(value > 0)) return 0;
  }
  return static_cast<T>(value);
}

template <class T>
GPU_DEVICE T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

// Of floats. Only `prelu` reads `slopes`.
template <class T, int kLanes>
GPU_DEVICE Vector<T, kLanes> activated(Opcode opcode, T first, T second, const Vector<T, kLanes>& x,
                                       const Vector<T, kLanes>& slopes) {
  const auto map = [&](auto function) {
    return each_lane<T, kLanes>([&](int lane) { return function(x[lane]); });
  };
  switch (opcode) {
    case Opcode::kRelu:
      return map([](T v) { return maximum<T>(v, 0); });
    case Opcode::kClamp:
      return map([&](T v) { return clamped(v, first, second); });
    case Opcode::kHardSigmoid:
      return map([&](T v) { return clamped<T>(first * v + second, 0, 1); });
    case Opcode::kHardSwish:
      return map([](T v) { return v * clamped<T>((v + 3) * T(1.0 / 6), 0, 1); });
    case Opcode::kSigmoid:
      return map([](T v) { return sigmoid(v); });
    case Opcode::kSilu:
      return map([](T v) { return v * sigmoid(v); });
    case Opcode::kTanh:
      return map([](T v) { return std::tanh(v); });
    // Both are rearranged so that nothing cancels below zero.
    case Opcode::kGelu:
      return map([](T v) { return v / 2 * std::erfc(v * T(-0.70710678118654752440)); });
    case Opcode::kGeluTanh:
      return map([](T v) {
        return v * sigmoid(T(1.59576912160573071176) * (v + T(0.044715) * v * v * v));
      });
    case Opcode::kPrelu:
      return each_lane<T, kLanes>([&](int i) { return x[i] > 0 ? x[i] : slopes[i] * x[i]; });
    default:
      return x;
  }
}

template <int kLanes>
GPU_DEVICE Vector<float, kLanes> activated(const Activation& activation,
                                           const Vector<float, kLanes>& x,
                                           const Vector<float, kLanes>& slopes = {}) {
  return activated(activation.opcode, activation.parameters[0], activation.parameters[1], x,
                   slopes);
}

}  // namespace oarlock::gpu
