// The matrix product as NumPy has it.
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

}  // namespace oarlock::onnx
