// The SDK's arithmetic on single elements, and a dot product.
#pragma once

#include "oarlock/sdk/scalars.hpp"

namespace oarlock::reference {

using namespace sdk::scalars;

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
