// Conversion between dtypes: the meaning of tensor.cast.
#pragma once

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::reference {

using namespace sdk;

// bool, the integers and the real floats.
bool is_convertible(DType dtype);

void convert(DType from, const void* source, DType to, void* target, int64_t count);

inline void convert(Tensor from, Tensor to) {
  convert(from.dtype(), from.data(), to.dtype(), to.data(), from.count());
}

// What `dtype` makes of a number, in a type that is at least as wide.
template <class T>
T rounded_to(DType dtype, double value) {
  alignas(8) std::byte stored[8];
  T result{};
  convert(DType::kF64, &value, dtype, stored, 1);
  convert(dtype, stored, kDTypeOf<T>, &result, 1);
  return result;
}

// The lowest finite value of a float dtype.
double lowest_of(DType dtype);

}  // namespace oarlock::reference
