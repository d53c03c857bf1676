// Permutations of axes, as `tensor.transpose` takes them: result axis i is axis perm[i].
#pragma once

#include <algorithm>

#include "oarlock/sdk/dims.hpp"

namespace oarlock::passes {

using namespace sdk;

inline bool contains(Ints values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

inline bool all_equal(Ints values, int64_t value) {
  return std::all_of(values.begin(), values.end(), [&](int64_t v) { return v == value; });
}

inline Dims sorted(Dims values) {
  std::sort(values.begin(), values.end());
  return values;
}

// The axes from `first` up to `end`.
inline Dims axis_range(size_t first, size_t end) {
  Dims axes;
  for (size_t axis = first; axis < end; ++axis) axes.push_back(static_cast<int64_t>(axis));
  return axes;
}

inline bool is_identity(Ints perm) { return std::is_sorted(perm.begin(), perm.end()); }

inline Dims inverse(Ints perm) {
  Dims result = Dims::filled(perm.size(), 0);
  for (size_t axis = 0; axis < perm.size(); ++axis) result[perm[axis]] = static_cast<int64_t>(axis);
  return result;
}

// values[indices[i]] for each i. So transposing by p and then by q is transposing by take(p, q).
inline Dims take(Ints values, Ints indices) {
  Dims result;
  for (const int64_t index : indices) result.push_back(values[index]);
  return result;
}

inline Dims swap_last_two(size_t rank) {
  Dims perm = axis_range(0, rank);
  std::swap(perm[rank - 2], perm[rank - 1]);
  return perm;
}

inline bool swaps_last_two(Ints perm) {
  return perm.size() >= 2 && equal(perm, swap_last_two(perm.size()));
}

// What is left of `perm` once the operand has lost the axes `dropped`.
inline Dims without_axes(Ints perm, Ints dropped) {
  Dims result;
  for (const int64_t axis : perm) {
    if (contains(dropped, axis)) continue;
    result.push_back(axis - std::count_if(dropped.begin(), dropped.end(),
                                          [&](int64_t other) { return other < axis; }));
  }
  return result;
}

// False if only axes of size 1 move, so that the elements keep their order.
inline bool moves_data(Ints dims, Ints perm) {
  int64_t previous = -1;
  for (const int64_t axis : perm) {
    if (dims[axis] == 1) continue;
    if (axis < previous) return true;
    previous = axis;
  }
  return false;
}

// Completes an order of axes with those of size 1, which could go anywhere. Each goes before its
// right neighbour, but a batch stays first: that is where later transposes tend to want them.
inline void insert_unit_axes(Dims& order, size_t rank) {
  for (auto axis = static_cast<int64_t>(rank); axis-- > 0;) {
    if (contains(order, axis)) continue;
    const auto place = std::find(order.begin(), order.end(), axis + 1) - order.begin();
    order.insert(axis == 0 ? 0 : place, axis);
  }
}

// `dims` as broadcasting sees them beside an operand of this rank.
inline Dims with_rank(Ints dims, size_t rank) {
  Dims result = Dims::filled(rank - dims.size(), 1);
  result.append(dims);
  return result;
}

}  // namespace oarlock::passes
