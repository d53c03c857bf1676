#include "text.hpp"

#include "oarlock/sdk/error.hpp"

namespace oarlock::codegen {

std::string identifier_part(std::string_view name) {
  constexpr size_t kLongest = 40;
  std::string text;
  for (const char given : name) {
    const char letter = given >= 'A' && given <= 'Z' ? static_cast<char>(given - 'A' + 'a') : given;
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      text += letter;
    } else if (!text.empty() && text.back() != '_') {
      text += '_';
    }
  }
  if (text.ends_with('_')) text.pop_back();
  if (text.size() <= kLongest) return text;
  const size_t gap = text.find('_', text.size() - kLongest);
  return text.substr(gap == text.npos ? text.size() - kLongest : gap + 1);
}

const DTypeNames& names_of(DType dtype) {
  static constexpr DTypeNames kAll[] = {
      {DType::kF32, "float", "float", "f4"},       {DType::kF64, "double", "double", "f8"},
      {DType::kF16, "uint16_t", "F16", "f2"},      {DType::kBF16, "uint16_t", "BF16", "u2"},
      {DType::kBool, "bool", "Bool", "b1"},        {DType::kI8, "int8_t", "int8_t", "i1"},
      {DType::kI16, "int16_t", "int16_t", "i2"},   {DType::kI32, "int32_t", "int32_t", "i4"},
      {DType::kI64, "int64_t", "int64_t", "i8"},   {DType::kU8, "uint8_t", "uint8_t", "u1"},
      {DType::kU16, "uint16_t", "uint16_t", "u2"}, {DType::kU32, "uint32_t", "uint32_t", "u4"},
      {DType::kU64, "uint64_t", "uint64_t", "u8"}, {DType::kC64, "float", "", "c8"},
      {DType::kC128, "double", "", "c16"},
  };
  for (const DTypeNames& names : kAll) {
    if (names.dtype == dtype) return names;
  }
  sdk::unsupported("generated code holds only tensors of numbers");
}

}  // namespace oarlock::codegen
