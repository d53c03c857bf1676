// The one place where a rank may depend on a run: see `squeeze` of builtin.output.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace oarlock::api {

inline std::vector<int64_t> without_unit_axes(std::span<const int64_t> dims,
                                              std::span<const int64_t> axes) {
  std::vector<int64_t> kept;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] != 1 || std::ranges::count(axes, axis) == 0) kept.push_back(dims[axis]);
  }
  return kept;
}

}  // namespace oarlock::api
