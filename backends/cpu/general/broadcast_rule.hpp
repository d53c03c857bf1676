// The part of a shape rule that broadcasts operands against each other.
#pragma once

#include "oarlock/sdk/shape_query.hpp"

namespace oarlock::cpu {

// The shape that the first `count` operands broadcast to.
inline sdk::Dims broadcast_operands(const sdk::ShapeQuery& query, size_t count) {
  sdk::Dims dims;
  for (size_t i = 0; i < count; ++i) {
    const Ints next = query.operand(i).dims();
    while (dims.size() < next.size()) dims.insert(0, 1);
    for (size_t axis = 0; axis < next.size(); ++axis) {
      int64_t& dim = dims[dims.size() - next.size() + axis];
      if (next[axis] == 1) continue;
      if (dim == 1 || dim == sdk::kUnknownDim) {
        dim = next[axis];
      } else if (next[axis] != dim && next[axis] != sdk::kUnknownDim) {
        sdk::fail("cannot broadcast ", AsShape{dims}, " with ", AsShape{next});
      }
    }
  }
  return dims;
}

}  // namespace oarlock::cpu
