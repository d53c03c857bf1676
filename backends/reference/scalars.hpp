// Arithmetic on single elements, as the tensor dialect defines it.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace oarlock::reference {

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

// Sixteen running sums let the compiler use vectors, and lose fewer bits than one.
template <class T>
inline Wide<T> dot(const T* a, const T* b, int64_t count) {
  constexpr int64_t kLanes = 16;
  Wide<T> total = 0;
  int64_t i = 0;
  if (std::is_floating_point_v<T> && count >= kLanes) {
    T sums[kLanes] = {};
    for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 16
      for (int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
    }
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < 4; ++lane) {
      total += (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]);
    }
  }
  for (; i < count; ++i) total = kAdd(total, kMul(Wide<T>{a[i]}, Wide<T>{b[i]}));
  return total;
}

}  // namespace oarlock::reference
