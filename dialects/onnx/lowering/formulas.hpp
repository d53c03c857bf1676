// Formulas that several families of operators share.
#pragma once

#include "lowering/arrange.hpp"

namespace oarlock::onnx {

// A vector is a row on the left and a column on the right, and that axis is dropped again.
inline Value numpy_matmul(Value a, Value b) {
  const Value product =
      matmul(a.rank() == 1 ? unsqueeze(a, {0}) : a, b.rank() == 1 ? unsqueeze(b, {1}) : b);
  Dims added;
  if (a.rank() == 1) added.push_back(rank_of(product) - 2);
  if (b.rank() == 1) added.push_back(rank_of(product) - 1);
  return squeeze(product, added);
}

// log(sum(exp(x))) where the greatest x is 0. That term stays out of the sum, so that results near
// 0 keep their digits.
inline Value log_of_total(Value shifted, const Dims& axes) {
  const Value x = widened(shifted), is_greatest = equals(x, 0);
  const Value ties = reduce(cast(is_greatest, x.dtype()), "sum", axes, true) - 1;
  const Value others = reduce(select(is_greatest, 0, apply("exp", x)), "sum", axes, true);
  return cast(apply("log1p", others + ties), shifted.dtype());
}

inline Value log_softmax(Value x, int64_t axis) {
  const Value wide = widened(x), shifted = wide - reduce(wide, "max", {axis}, true);
  return cast(shifted - log_of_total(shifted, {axis}), x.dtype());
}

// ONNX defines it by steps that each round to f16. Longer sums could overflow there.
inline Value softmax(Value x, int64_t axis) {
  if (x.dtype() != DType::kF16 || x.dim(axis) == kUnknownDim || x.dim(axis) > 65504) {
    return emit("softmax", {x}, {{"axis", axis}});
  }
  const Value powers = apply("exp", x - reduce(x, "max", {axis}, true));
  return powers / reduce(powers, "sum", {axis}, true);
}

}  // namespace oarlock::onnx
