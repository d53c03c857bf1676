// Telling that two dimensions will be equal although only a run will know their size.
#pragma once

#include <map>

#include "rewriting.hpp"

namespace oarlock::passes {

// A fixed size, or whatever size one axis of a value has in a run.
struct Extent {
  Value value;    // Null if the size is fixed.
  int64_t index;  // The axis of `value`, or else the size.

  static Extent fixed(int64_t size) { return {{}, size}; }
  static Extent of(Value value, int64_t axis) {
    const int64_t size = value.dim(axis);
    return size == kUnknownDim ? Extent{value, axis} : fixed(size);
  }
  bool is_fixed() const { return !value; }
  bool is(int64_t size) const { return is_fixed() && index == size; }
  bool operator==(const Extent&) const = default;
};

// One element of a small integer tensor, if it is a constant or was read from a shape. A fixed
// result may be negative.
std::optional<Extent> element_as_extent(Value tensor, int64_t index);

// Follows dimensions back to where they arise. Its work is bounded, so that passes stay linear, and
// it lasts for one match: an edit may invalidate it.
class ExtentTracer {
 public:
  // False also where it cannot tell.
  bool same(Extent a, Extent b) {
    return a == b || (!a.is_fixed() && !b.is_fixed() && trace(a) == trace(b));
  }

 private:
  Extent trace(Extent extent);
  std::optional<Extent> trace_producer(Op op, int64_t axis);
  std::optional<Extent> trace_broadcast(Op op, int64_t axis);

  int steps_left_ = 256;
  std::map<std::pair<const void*, int64_t>, Extent> origins_;
};

}  // namespace oarlock::passes
