// Elementwise arithmetic that emits `tensor` operators, so that a lowering reads as its formula.
#pragma once

#include <concepts>
#include <string_view>

#include "oarlock/sdk/builder.hpp"

namespace oarlock::paddle {

using namespace sdk;

// Where the lowering that runs on this thread emits.
Builder& builder();

class BuilderScope {
 public:
  explicit BuilderScope(Builder& builder);
  BuilderScope(const BuilderScope&) = delete;
  BuilderScope& operator=(const BuilderScope&) = delete;
  ~BuilderScope();

 private:
  Builder* outer_;
};

// Creates the operator of this name in the `tensor` dialect.
Op emit_op(std::string_view name, ValueList operands, const Attrs& attrs = {});
Value emit(std::string_view name, ValueList operands, const Attrs& attrs = {});
Value apply(std::string_view name, Value x);

// A tensor, or a number that takes the dtype of the tensor it meets.
class Term {
 public:
  Term(Value tensor) : tensor_(tensor), kind_(Kind::kTensor) {}
  Term(std::integral auto number) : integer_(static_cast<int64_t>(number)), kind_(Kind::kInteger) {}
  Term(double number) : real_(number), kind_(Kind::kReal) {}
  // An int or float attribute.
  static Term of(Attr number);
  // A 0-d tensor that behaves as a number.
  static Term weak(Value scalar);

  // kNone for a number.
  DType dtype() const { return kind_ == Kind::kTensor ? tensor_.dtype() : DType::kNone; }
  Value as(DType dtype) const;

 private:
  enum class Kind { kTensor, kWeakTensor, kInteger, kReal };
  Value tensor_;
  int64_t integer_ = 0;
  double real_ = 0;
  Kind kind_;
};

Value cast(Value x, DType dtype);
// Integers and bools become float32.
Value as_float(Value x);
Value constant(DType dtype, const Dims& dims, Ints elements);
Value constant(DType dtype, const Dims& dims, Floats elements);

// Operands of two dtypes meet in the wider one.
Value binary(std::string_view name, const Term& a, const Term& b);
Value operator+(const Term& a, const Term& b);
Value operator-(const Term& a, const Term& b);
Value operator*(const Term& a, const Term& b);
Value operator/(const Term& a, const Term& b);
Value operator-(Value x);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value logical_not(Value x);
Value equals(const Term& a, const Term& b);
Value less(const Term& a, const Term& b);
Value less_equal(const Term& a, const Term& b);
Value minimum(const Term& a, const Term& b);
Value maximum(const Term& a, const Term& b);
Value power(const Term& a, const Term& b);
Value select(Value condition, const Term& a, const Term& b);
Value clamp(Value x, const Term& low, const Term& high);
Value is_nan(Value x);
Value round_ties_away(Value x);

}  // namespace oarlock::paddle
