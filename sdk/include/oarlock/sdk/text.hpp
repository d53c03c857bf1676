// Joins values into a message.
#pragma once

#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "oarlock/sdk/dtype.hpp"

namespace oarlock {

using Ints = std::span<const int64_t>;
using Floats = std::span<const double>;

inline std::string_view from_abi(oar_string text) { return {text.data, text.size}; }
inline oar_string to_abi(std::string_view text) { return {text.data(), text.size()}; }
inline Ints from_abi(oar_ints ints) { return {ints.data, ints.size}; }
inline oar_ints to_abi(Ints ints) { return {ints.data(), ints.size()}; }

// A list that prints as a shape, with ? for an unknown dimension.
struct AsShape {
  Ints dims;
};

inline void append_text(std::string& out, std::string_view text) { out += text; }
inline void append_text(std::string& out, DType dtype) { out += name_of(dtype); }

template <class T>
  requires std::is_arithmetic_v<T>
void append_text(std::string& out, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, char>) {
    out += value;
  } else {
    char digits[32];
    out.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
  }
}

inline void append_list(std::string& out, Ints values, int64_t unknown) {
  out += '[';
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out += ", ";
    values[i] == unknown ? append_text(out, '?') : append_text(out, values[i]);
  }
  out += ']';
}
inline void append_text(std::string& out, Ints ints) {
  append_list(out, ints, OAR_UNKNOWN_ELEMENT);
}
inline void append_text(std::string& out, AsShape shape) {
  append_list(out, shape.dims, OAR_UNKNOWN_DIM);
}

// String literals of every length become one type, which keeps instantiations few.
template <class T>
using TextPart = std::conditional_t<std::is_array_v<T>, const char*, const T&>;

template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string join_text(Parts... parts) {
  std::string out;
  (append_text(out, parts), ...);
  return out;
}

// Takes strings, numbers, dtypes, lists of integers, and whatever else has an `append_text`.
template <class... Parts>
std::string cat(const Parts&... parts) {
  return join_text<TextPart<Parts>...>(parts...);
}

}  // namespace oarlock
