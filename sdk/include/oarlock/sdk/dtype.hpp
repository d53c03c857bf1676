// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "oarlock/base.h"

namespace oarlock {

// The value is DLPack's code, with the bit count in the second byte.
enum class DType : uint16_t {
  kNone = 0,
  kBool = OAR_BOOL | 8 << 8,
  kI8 = OAR_INT | 8 << 8,
  kI16 = OAR_INT | 16 << 8,
  kI32 = OAR_INT | 32 << 8,
  kI64 = OAR_INT | 64 << 8,
  kU8 = OAR_UINT | 8 << 8,
  kU16 = OAR_UINT | 16 << 8,
  kU32 = OAR_UINT | 32 << 8,
  kU64 = OAR_UINT | 64 << 8,
  kF16 = OAR_FLOAT | 16 << 8,
  kBF16 = OAR_BFLOAT | 16 << 8,
  kF32 = OAR_FLOAT | 32 << 8,
  kF64 = OAR_FLOAT | 64 << 8,
  kC64 = OAR_COMPLEX | 64 << 8,
  kC128 = OAR_COMPLEX | 128 << 8,
  kHandle = OAR_HANDLE | 64 << 8,
};

struct NamedDType {
  DType dtype;
  std::string_view name;
};

inline constexpr NamedDType kDTypes[] = {
    {DType::kF32, "f32"},   {DType::kI64, "i64"}, {DType::kI32, "i32"},  {DType::kBool, "bool"},
    {DType::kF64, "f64"},   {DType::kF16, "f16"}, {DType::kU8, "u8"},    {DType::kI8, "i8"},
    {DType::kI16, "i16"},   {DType::kU16, "u16"}, {DType::kU32, "u32"},  {DType::kU64, "u64"},
    {DType::kBF16, "bf16"}, {DType::kC64, "c64"}, {DType::kC128, "c128"}};

constexpr DType from_abi(oar_dtype dtype) {
  return static_cast<DType>(dtype.code | dtype.bits << 8);
}
constexpr oar_dtype to_abi(DType dtype) {
  const auto value = static_cast<uint16_t>(dtype);
  return {static_cast<uint8_t>(value), static_cast<uint8_t>(value >> 8), 1};
}

constexpr size_t size_of(DType dtype) { return to_abi(dtype).bits / 8; }
constexpr bool is_float(DType dtype) {
  return to_abi(dtype).code == OAR_FLOAT || to_abi(dtype).code == OAR_BFLOAT;
}
constexpr bool is_integer(DType dtype) {
  return dtype != DType::kNone && to_abi(dtype).code <= OAR_UINT;
}

// The name in the text form, or "none" for what is not a tensor's element.
constexpr std::string_view name_of(DType dtype) {
  for (const NamedDType& entry : kDTypes) {
    if (entry.dtype == dtype) return entry.name;
  }
  return "none";
}
constexpr DType dtype_named(std::string_view name) {
  for (const NamedDType& entry : kDTypes) {
    if (entry.name == name) return entry.dtype;
  }
  return DType::kNone;
}

template <class T>
  requires std::is_arithmetic_v<T>
inline constexpr DType kDTypeOf = from_abi({std::is_same_v<T, bool>       ? OAR_BOOL
                                            : std::is_floating_point_v<T> ? OAR_FLOAT
                                            : std::is_signed_v<T>         ? OAR_INT
                                                                          : OAR_UINT,
                                            sizeof(T) * 8, 1});

}  // namespace oarlock
