// Follows the elements of short integer tensors while a program is built, so that a reshape to
// `concat(slice(shape(x)), [8, 15])` keeps the dimensions that are known.
#pragma once

#include <optional>

#include "oarlock/sdk/shape_query.hpp"

namespace oarlock::tensor {

using namespace sdk;

inline bool is_followed(DType dtype, Ints dims) {
  const int64_t count = dims.size() <= 1 ? element_count(dims) : 0;
  return (dtype == DType::kI64 || dtype == DType::kI32) && count > 0 &&
         count <= static_cast<int64_t>(Dims::kCapacity);
}

// Some may be kUnknownElement. Nothing in a run, or if the operand is not followed.
inline std::optional<Dims> known_elements(const ShapeQuery& q, size_t index) {
  const Tensor tensor = q.operand(index);
  if (q.in_run() || !is_followed(tensor.dtype(), tensor.dims())) return std::nullopt;
  return q.ints(index);
}

// After `set_result`. An element that an i32 result cannot hold becomes unknown.
inline void set_known_elements(ShapeQuery& q, DType dtype, Ints dims, Dims elements) {
  if (!is_followed(dtype, dims)) return;
  for (int64_t& element : elements) {
    if (dtype == DType::kI32 && element != static_cast<int32_t>(element)) element = kUnknownElement;
  }
  q.set_known(0, elements);
}

// Sets a result that holds the elements of the first operand in their order.
inline void set_result_with_same_elements(ShapeQuery& q, DType dtype, const Dims& dims) {
  q.set_result(dtype, dims);
  if (const auto elements = known_elements(q, 0)) set_known_elements(q, dtype, dims, *elements);
}

}  // namespace oarlock::tensor
