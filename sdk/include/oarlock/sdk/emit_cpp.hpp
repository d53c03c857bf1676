// Writing an operation as C++. oarlock/emit_cpp.h has the contract.
#pragma once

#include <cmath>

#include "oarlock/emit_cpp.h"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::sdk {

class EmitQuery {
 public:
  explicit EmitQuery(oar_emit_query* abi) : abi_(abi) {}

  const oar_planned_step& step() const { return *abi_->step; }
  Op op() const { return step().op; }
  std::span<const oar_planned_tensor> operands() const {
    return {step().operands, step().operand_count};
  }
  std::span<const oar_planned_tensor> results() const {
    return {step().results, step().result_count};
  }

  // Each gives the name of a tensor's object.
  std::string name(const oar_planned_tensor& tensor) {
    oar_string text{};
    check(abi_->name_tensor(abi_, &tensor, &text));
    return std::string(from_abi(text));
  }
  std::string operand(size_t index) { return name(at(operands(), index)); }
  std::string result(size_t index = 0) { return name(at(results(), index)); }

  std::string constant(const void* data, size_t size) {
    oar_string text{};
    check(abi_->add_constant(abi_, data, size, &text));
    return std::string(from_abi(text));
  }
  void add_file(std::string_view path, std::string_view contents) {
    check(abi_->add_file(abi_, to_abi(path), to_abi(contents)));
  }
  void add_line(int32_t place, std::string_view text) {
    check(abi_->add_line(abi_, place, to_abi(text)));
  }
  void add_header(std::string_view path, std::string_view contents) {
    add_file(path, contents);
    add_line(OAR_EMIT_INCLUDE, path);
  }
  template <class... Parts>
  void statement(const Parts&... parts) {
    add_line(OAR_EMIT_STATEMENT, cat(parts...));
  }
  void call_kernel(std::string_view expression, size_t operand_count) {
    check(abi_->call_kernel(abi_, to_abi(expression), operand_count));
  }
  void emit_region(size_t index) { check(abi_->emit_region(abi_, index)); }

 private:
  static const oar_planned_tensor& at(std::span<const oar_planned_tensor> tensors, size_t index) {
    require(index < tensors.size(), "there is no operand or result ", index);
    return tensors[index];
  }

  oar_emit_query* abi_;
};

// `kEmit` gives false to decline. `dialect` may also be a backend's name.
template <bool (*kEmit)(EmitQuery&)>
void add_emit_cpp(Registrar& registrar, const char* dialect) {
  static constexpr oar_emit_cpp kTable{sizeof kTable, nullptr, [](void*, oar_emit_query* abi) {
                                         return guard([&] {
                                           EmitQuery query(abi);
                                           abi->declined = !kEmit(query);
                                         });
                                       }};
  registrar.add_interface(dialect, OAR_EMIT_CPP_INTERFACE, OAR_EMIT_CPP_MAJOR, &kTable);
}

// Any bytes as a string literal, which is also safe in a `//` comment.
inline std::string cpp_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (letter == '"' || letter == '\\' || letter == '?')
      literal += '\\';  // `??` starts a trigraph.
    if (byte >= ' ' && byte <= '~') {
      literal += letter;
    } else {
      literal += cat('\\', byte / 64, byte / 8 % 8, byte % 8);
    }
  }
  return literal + '"';
}

// An expression for exactly this number.
template <class T>
  requires std::is_arithmetic_v<T>
std::string cpp_literal(T number) {
  std::string text = cat(number);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number)) return "NAN";
    if (std::isinf(number)) return number < 0 ? "-INFINITY" : "INFINITY";
    if (text.find_first_of(".e") == text.npos) text += ".0";
    if (std::is_same_v<T, float>) text += 'f';
  }
  return text == "-9223372036854775808" ? "INT64_MIN" : text;
}

// An enumerator of DType, which generated code has in scope.
inline std::string cpp_literal(DType dtype) {
  if (dtype == DType::kBool) return "kBool";
  std::string text = cat("k", dtype);
  for (char& letter : std::span(text).subspan(1)) {
    if (letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

// A braced list.
template <class T>
std::string cpp_literal(std::span<const T> items) {
  std::string text;
  for (const T item : items) text += cat(text.empty() ? "" : ", ", cpp_literal(item));
  return cat("{", text, "}");
}

}  // namespace oarlock::sdk
