// One call of an operator on tensors: run now, or recorded if a function is being traced.
#pragma once

#include <span>

#include "api/eager/state.hpp"
#include "oarlock/arguments.hpp"
#include "oarlock/ir.h"

namespace oarlock::api {

struct Operator {
  static constexpr std::string_view kNoGradient = "-";
  static constexpr size_t kAllResults = SIZE_MAX;

  std::string_view name;  // Of the `paddle` dialect, unless it names another.
  std::string_view node;  // By default the name in CamelCase, and "GradNode".
  bool shares_elements = false;
  size_t first_result = 0;
  size_t result_count = 1;       // A list counts as one.
  const void* record = nullptr;  // Tells apart the definitions that one name has had.
};

// An operand. It only points at what it is given.
struct Argument {
  enum Kind : uint8_t {
    kOmitted,
    kTensor,
    kWeight,   // A tensor whose shape kernels are chosen by, so it is never made dynamic.
    kLiteral,  // A tensor that stands for a number.
    kList,     // Of tensors.
    kSizes,    // Integers that may differ from call to call.
    kAxes,     // Integers that the operator needs as constants.
    kInteger,  // One such integer.
  };

  Argument() = default;
  Argument(const Tensor& tensor, Kind as = kTensor)
      : kind(tensor ? as : kOmitted), tensors(&tensor, tensor ? 1 : 0) {}
  Argument(const std::vector<Tensor>& list) : kind(kList), tensors(list) {}
  Argument(Kind as, Ints values) : kind(as), integers(values) {}

  Kind kind = kOmitted;
  std::span<const Tensor> tensors;
  Ints integers;
};

inline Argument weight(const Tensor& tensor) { return {tensor, Argument::kWeight}; }
inline Argument literal(const Tensor& tensor) { return {tensor, Argument::kLiteral}; }
inline Argument axes(const Shape& values) { return {Argument::kAxes, values}; }
inline Argument integer(const int64_t& value) { return {Argument::kInteger, {&value, 1}}; }
inline Argument sizes(const IntList& list) {
  return list.traced() ? literal(list.traced()) : Argument(Argument::kSizes, list.values());
}

// It only points at a string or a list.
struct Attribute {
  static constexpr int32_t kAbsent = 0, kDType = -1;

  Attribute(std::string_view key, bool value) : name(key), kind(OAR_ATTR_BOOL), integer(value) {}
  Attribute(std::string_view key, int64_t value) : name(key), kind(OAR_ATTR_INT), integer(value) {}
  Attribute(std::string_view key, double value) : name(key), kind(OAR_ATTR_FLOAT), real(value) {}
  Attribute(std::string_view key, DType dtype)
      : name(key), kind(dtype == DType::kNone ? kAbsent : kDType), integer(int64_t(dtype)) {}
  Attribute(std::string_view key, std::string_view text)
      : name(key), kind(OAR_ATTR_STRING), bytes(text) {}
  Attribute(std::string_view key, const char* text) : Attribute(key, std::string_view(text)) {}
  Attribute(std::string_view key, const Shape& list)
      : name(key), kind(OAR_ATTR_INTS), bytes(bytes_of(list)) {}
  Attribute(std::string_view key, const std::vector<double>& list)
      : name(key), kind(OAR_ATTR_FLOATS), bytes(bytes_of(list)) {}

  std::string_view name;
  int32_t kind;
  int64_t integer = 0;
  double real = 0;
  std::string_view bytes;

 private:
  template <class T>
  static std::string_view bytes_of(const std::vector<T>& list) {
    return {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)};
  }
};

struct Call {
  const Operator& op;
  std::span<const Argument> arguments;
  std::span<const Attribute> attributes;
};

// With `known_result`, which must not be traced, nothing runs and only the node is made.
TensorList dispatch(const Call& call, const Tensor* known_result = nullptr);

inline TensorList call_all(const Operator& op, std::initializer_list<Argument> arguments,
                           std::initializer_list<Attribute> attributes = {}) {
  return dispatch({op, arguments, attributes});
}

Tensor call(const Operator& op, std::initializer_list<Argument> arguments,
            std::initializer_list<Attribute> attributes = {});

}  // namespace oarlock::api
