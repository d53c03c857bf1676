// Arithmetic on single elements, as the tensor dialect defines it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "oarlock/sdk/error.hpp"
#include "oarlock/sdk/half.hpp"

namespace oarlock::sdk::scalars {

// What sums and products of many elements are kept in.
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

// Signed overflow is undefined in C++, so integers compute unsigned, where they wrap.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return std::isnan(x);
  }
}

inline constexpr auto kAdd = []<class T>(T a, T b) { return T(wrapping(a) + wrapping(b)); };
inline constexpr auto kSub = []<class T>(T a, T b) { return T(wrapping(a) - wrapping(b)); };
inline constexpr auto kMul = []<class T>(T a, T b) { return T(wrapping(a) * wrapping(b)); };
inline constexpr auto kNeg = []<class T>(T x) { return T(-wrapping(x)); };
inline constexpr auto kMin = []<class T>(T a, T b) { return is_nan(b) ? b : b < a ? b : a; };
inline constexpr auto kMax = []<class T>(T a, T b) { return is_nan(b) ? b : a < b ? b : a; };
inline constexpr auto kSigmoid = []<class T>(T x) { return 1 / (1 + std::exp(-x)); };

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "an integer is divided by zero");
    // The processor traps on the lowest integer over -1.
    if (std::is_signed_v<T> && b == T(-1)) return kNeg(a);
  }
  return a / b;
}

// Has the sign of a.
template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return kSub(a, kMul(divide(a, b), b));
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T modulo(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Floats go by the exact remainder: 1 / 0.1 rounds up to 10, though 0.1 fits only nine times.
template <class T>
T floor_divide(T a, T b) {
  const T rest = truncated_remainder(a, b);
  const T borrow = rest != 0 && (rest < 0) != (b < 0) ? 1 : 0;
  if constexpr (std::is_integral_v<T>) {
    return divide(a, b) - borrow;
  } else {
    return b == 0 ? a / b : std::round((a - rest) / b) - borrow;
  }
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (exponent < 0) {
      base = divide(T{1}, base);
      return exponent % 2 == 0 ? base * base : base;
    }
    T result = 1;
    for (; exponent > 0; exponent /= 2, base = kMul(base, base)) {
      if (exponent % 2 != 0) result = kMul(result, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
T magnitude(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x < 0 ? kNeg(x) : x;
  } else {
    return std::fabs(x);
  }
}

// Keeps a trace of lost bits in the last place, so that a second rounding is still correct.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || (std::bit_cast<uint32_t>(nearest) & 1) != 0) return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
}

// Elements that are stored in fewer bits than they are computed in.
struct Bool {
  template <class Wide>
  explicit Bool(Wide value) : byte(value != 0) {}
  operator int64_t() const { return byte != 0; }
  uint8_t byte;
};

template <uint16_t (*kNarrow)(float), float (*kWiden)(uint16_t)>
struct ShortFloat {
  explicit ShortFloat(double value) : bits(kNarrow(round_to_odd(value))) {}
  operator double() const { return kWiden(bits); }
  uint16_t bits;
};

using F16 = ShortFloat<float_to_f16, f16_to_float>;
using BF16 = ShortFloat<float_to_bf16, bf16_to_float>;

// As tensor.cast does.
template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

}  // namespace oarlock::sdk::scalars
