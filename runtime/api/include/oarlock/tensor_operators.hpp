// C++'s operators on tensors. Comparisons are functions, such as `less_than`: a tensor in a
// condition says only whether there is one.
#pragma once

#include "oarlock/functions.hpp"

namespace oarlock {

inline Tensor operator+(const TensorOrNumber& x, const TensorOrNumber& y) { return add(x, y); }
inline Tensor operator-(const TensorOrNumber& x, const TensorOrNumber& y) { return subtract(x, y); }
inline Tensor operator*(const TensorOrNumber& x, const TensorOrNumber& y) { return multiply(x, y); }
inline Tensor operator/(const TensorOrNumber& x, const TensorOrNumber& y) { return divide(x, y); }
inline Tensor operator%(const TensorOrNumber& x, const TensorOrNumber& y) {
  return remainder(x, y);
}
inline Tensor operator-(const Tensor& x) { return neg(x); }

}  // namespace oarlock
