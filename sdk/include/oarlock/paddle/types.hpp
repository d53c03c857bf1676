// The `paddle` dialect's types, and what Paddle's files call each dtype.
#pragma once

#include <string_view>

#include "oarlock/sdk/context.hpp"

namespace oarlock::sdk::paddle {

struct DTypeNames {
  DType dtype;
  int32_t code;           // In legacy graphs and in weights files.
  std::string_view name;  // In attributes.
  std::string_view pir_type;
};

inline constexpr DTypeNames kDTypeNames[] = {
    {DType::kF32, 5, "float32", "0.t_f32"},     {DType::kI64, 3, "int64", "0.t_i64"},
    {DType::kI32, 2, "int32", "0.t_i32"},       {DType::kBool, 0, "bool", "0.t_bool"},
    {DType::kF64, 6, "float64", "0.t_f64"},     {DType::kF16, 4, "float16", "0.t_f16"},
    {DType::kBF16, 22, "bfloat16", "0.t_bf16"}, {DType::kU8, 20, "uint8", "0.t_ui8"},
    {DType::kI8, 21, "int8", "0.t_i8"},         {DType::kI16, 1, "int16", "0.t_i16"},
    {DType::kC64, 23, "complex64", "0.t_c64"},  {DType::kC128, 24, "complex128", "0.t_c128"}};

// find_dtype(&DTypeNames::code, 5). Null if there is none.
template <class Key>
const DTypeNames* find_dtype(Key DTypeNames::* column, const std::type_identity_t<Key>& key) {
  for (const DTypeNames& names : kDTypeNames) {
    if (names.*column == key) return &names;
  }
  return nullptr;
}

template <class Key>
const DTypeNames& dtype_by(Key DTypeNames::* column, const std::type_identity_t<Key>& key) {
  const DTypeNames* names = find_dtype(column, key);
  if (!names) unsupported("the dtype ", key, " is not supported");
  return *names;
}

inline const DTypeNames& names_of(DType dtype) { return dtype_by(&DTypeNames::dtype, dtype); }

inline constexpr std::string_view kDenseTensor = "paddle.dense_tensor";
inline constexpr std::string_view kVec = "paddle.vec";

inline Type dense_tensor_type(const Context& context, Type tensor, int64_t lod_levels) {
  return context.dialect_type(kDenseTensor,
                              {context.tensor_type(tensor.dtype(), tensor.dims()), lod_levels});
}

inline int64_t lod_levels_of(Type type) {
  const bool has_levels = type.name() == kDenseTensor && type.parameters().size() > 1;
  return has_levels ? type.parameters()[1].as_int() : 0;
}

// The elements are one array parameter: a type whose first parameter is a tensor type is a tensor.
inline Type vec_type(const Context& context, const std::vector<Type>& elements) {
  std::vector<Attr> attrs;
  for (const Type element : elements) attrs.push_back(context.attr(element));
  return context.dialect_type(kVec, {attrs});
}

inline std::vector<Type> vec_elements(Type vec) {
  require(vec.name() == kVec && vec.parameters().size() == 1, vec, " is not a list of tensors");
  std::vector<Type> elements;
  for (const Attr element : vec.parameters()[0].as_array()) elements.push_back(element.as_type());
  return elements;
}

// The type of a tensor array that holds tensors like this one, of any dimensions.
inline Type array_type(const Context& context, Type element) {
  return context.list_type(
      context.tensor_type(element.dtype(), Dims::filled(element.rank(), kUnknownDim)));
}

}  // namespace oarlock::sdk::paddle
