// Arithmetic that emits `tensor` operators, so that a lowering reads as its formula.
#pragma once

#include <concepts>
#include <limits>
#include <string_view>

#include "oarlock/sdk/builder.hpp"

namespace oarlock::onnx {

using namespace sdk;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Where the lowering that runs on this thread emits.
Builder& builder();
// Gives the one before.
Builder* exchange_builder(Builder* next);

// Creates the operator of this name in the `tensor` dialect. `emit` folds small results.
Op emit_op(std::string_view name, ValueList operands, const Attrs& attrs = {});
Value emit(std::string_view name, ValueList operands, const Attrs& attrs = {});
Value apply(std::string_view name, Value x);

// A tensor, or a number that takes the dtype of the tensor it meets.
class Term {
 public:
  Term(Value tensor) : tensor_(tensor), kind_(Kind::kTensor) {}
  Term(std::integral auto number) : integer_(static_cast<int64_t>(number)), kind_(Kind::kInteger) {}
  Term(double number) : real_(number), kind_(Kind::kReal) {}

  // kNone for a number.
  DType dtype() const { return kind_ == Kind::kTensor ? tensor_.dtype() : DType::kNone; }
  // A tensor stays as it is.
  Value value(DType dtype_of_number) const;

 private:
  enum class Kind { kTensor, kInteger, kReal };
  Value tensor_;
  int64_t integer_ = 0;
  double real_ = 0;
  Kind kind_;
};

Value scalar(DType dtype, double value);
Value cast(Value x, DType dtype);
// Makes 16-bit floats f32. A null value stays null.
Value widened(Value x);

Value binary(std::string_view name, const Term& a, const Term& b);
Value operator+(const Term& a, const Term& b);
Value operator-(const Term& a, const Term& b);
Value operator*(const Term& a, const Term& b);
Value operator/(const Term& a, const Term& b);
Value operator%(const Term& a, const Term& b);
Value operator-(Value x);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value equals(const Term& a, const Term& b);
Value less(const Term& a, const Term& b);
Value less_equal(const Term& a, const Term& b);
Value minimum(const Term& a, const Term& b);
Value maximum(const Term& a, const Term& b);
Value select(Value condition, const Term& a, const Term& b);
Value clamp(Value x, const Term& low, const Term& high);

}  // namespace oarlock::onnx
