// The cells that tensor.slice and tensor.update_slice select along one axis.
#pragma once

#include <algorithm>
#include <cstdint>

#include "oarlock/sdk/error.hpp"

namespace oarlock::sdk {

struct Slice {
  int64_t start;  // 0 if the slice is empty.
  int64_t count;
  int64_t step;  // 1 unless there are two cells or more, so that a stride times it cannot overflow.
};

// Python's `start:end:step` on an axis of this size.
inline Slice resolve_slice(int64_t size, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a step is zero");
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto clamp = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
  };
  start = clamp(start);
  end = clamp(end);
  if (step > 0 ? start >= end : start <= end) return {0, 0, 1};
  const int64_t count = (end - start + (step > 0 ? -1 : 1)) / step + 1;
  return {start, count, count > 1 ? step : 1};
}

}  // namespace oarlock::sdk
