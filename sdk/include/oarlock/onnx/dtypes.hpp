// ONNX's numbers for element types, which its files and its operators' attributes both use.
#pragma once

#include <iterator>

#include "oarlock/sdk/error.hpp"

namespace oarlock::onnx {

// Indexed by ONNX's number. 8 is the string.
inline constexpr DType kElementTypes[] = {
    DType::kNone, DType::kF32, DType::kU8,   DType::kI8,   DType::kU16, DType::kI16,
    DType::kI32,  DType::kI64, DType::kNone, DType::kBool, DType::kF16, DType::kF64,
    DType::kU32,  DType::kU64, DType::kC64,  DType::kC128, DType::kBF16};

inline DType dtype_of_element_type(int64_t number) {
  if (number == 8) sdk::unsupported("tensors of strings are not supported");
  sdk::require(number > 0, number, " is not an element type");
  if (number >= std::ssize(kElementTypes)) {
    sdk::unsupported("the element type ", number,
                     " is not supported: floats have 16 bits or more, and integers 8 or more");
  }
  return kElementTypes[number];
}

inline int32_t element_type_of(DType dtype) {
  for (int32_t number = 1; number < std::ssize(kElementTypes); ++number) {
    if (dtype != DType::kNone && kElementTypes[number] == dtype) return number;
  }
  sdk::unsupported("ONNX has no element type for ", dtype);
}

}  // namespace oarlock::onnx
