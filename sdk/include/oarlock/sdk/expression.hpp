// Arithmetic that emits `tensor` operators, so that a lowering reads as its formula:
//
//   const expression::Scope scope(builder);
//   return x / (apply("abs", x) + 1);
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "oarlock/sdk/builder.hpp"

namespace oarlock::sdk::expression {

// Where source dialects differ.
struct Rules {
  // Tensors of two dtypes meet in the wider one, instead of being an error.
  bool promotes = false;
  // Gives the result of a new operation if it can be computed at once, or else null.
  Variable (*fold)(Op) = nullptr;
};

// While it lives, this thread's expressions emit through `builder`. Scopes nest.
class Scope {
 public:
  explicit Scope(Builder& builder, Rules rules = {})
      : builder_(builder), rules_(rules), outer_(std::exchange(innermost(), this)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { innermost() = outer_; }

  static Builder& builder() { return innermost()->builder_; }
  static const Rules& rules() { return innermost()->rules_; }

 private:
  static const Scope*& innermost() {
    static thread_local const Scope* scope = nullptr;
    return scope;
  }

  Builder& builder_;
  Rules rules_;
  const Scope* outer_;
};

inline Builder& builder() { return Scope::builder(); }

// Creates the operator of this name in the `tensor` dialect.
inline Op emit_op(std::string_view name, ValueList operands, const Attrs& attrs = {}) {
  return builder().create(std::string("tensor.").append(name), operands, attrs);
}

inline Value emit(std::string_view name, ValueList operands, const Attrs& attrs = {}) {
  const Op op = emit_op(name, operands, attrs);
  const Variable folded = Scope::rules().fold ? Scope::rules().fold(op) : Variable();
  return folded ? builder().constant(folded) : op.result();
}

inline Value apply(std::string_view name, Value x) { return emit(name, {x}); }

inline Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit("cast", {x}, {{"to", builder().tensor_type(dtype)}});
}

// A tensor, or a number that takes the dtype of the tensor it meets.
class Term {
 public:
  Term(Value tensor) : tensor_(tensor), kind_(Kind::kTensor) {}
  Term(std::integral auto number) : integer_(static_cast<int64_t>(number)), kind_(Kind::kInteger) {}
  Term(double number) : real_(number), kind_(Kind::kReal) {}

  // An int or float attribute.
  static Term of(Attr number) {
    return number.kind() == OAR_ATTR_FLOAT ? Term(number.as_float()) : Term(number.as_int());
  }

  // A 0-d tensor that behaves as a number.
  static Term weak(Value scalar) {
    Term term(scalar);
    term.kind_ = Kind::kWeakTensor;
    return term;
  }

  // kNone for a number.
  DType dtype() const { return kind_ == Kind::kTensor ? tensor_.dtype() : DType::kNone; }

  Value as(DType dtype) const {
    if (kind_ == Kind::kReal) return builder().scalar(dtype, real_);
    if (kind_ != Kind::kInteger) return cast(tensor_, dtype);
    if (dtype != DType::kI64) return builder().scalar(dtype, static_cast<double>(integer_));
    return builder().constant(Variable::copy_of(DType::kI64, {}, &integer_));
  }

  // The same, but a tensor keeps its dtype unless the rules promote.
  Value value(DType dtype) const {
    return kind_ == Kind::kTensor && !Scope::rules().promotes ? tensor_ : as(dtype);
  }

 private:
  enum class Kind { kTensor, kWeakTensor, kInteger, kReal };
  Value tensor_;
  int64_t integer_ = 0;
  double real_ = 0;
  Kind kind_;
};

// Two numbers are sizes or indices.
inline DType wider_dtype(const Term& a, const Term& b) {
  const auto order = [](DType dtype) {
    const size_t family = is_float(dtype) ? 3 : is_integer(dtype) ? 2 : dtype == DType::kBool;
    return std::pair(family, size_of(dtype));
  };
  const DType dtype = order(a.dtype()) < order(b.dtype()) ? b.dtype() : a.dtype();
  return dtype == DType::kNone ? DType::kI64 : dtype;
}

inline Value binary(std::string_view name, const Term& a, const Term& b) {
  const DType dtype = wider_dtype(a, b);
  return emit(name, {a.value(dtype), b.value(dtype)});
}

inline Value select(Value condition, const Term& a, const Term& b) {
  const DType dtype = wider_dtype(a, b);
  return emit("select", {condition, a.value(dtype), b.value(dtype)});
}

inline Value operator+(const Term& a, const Term& b) { return binary("add", a, b); }
inline Value operator-(const Term& a, const Term& b) { return binary("sub", a, b); }
inline Value operator*(const Term& a, const Term& b) { return binary("mul", a, b); }
inline Value operator/(const Term& a, const Term& b) { return binary("div", a, b); }
inline Value operator%(const Term& a, const Term& b) { return binary("mod", a, b); }
inline Value operator-(Value x) { return apply("neg", x); }
inline Value operator&(Value a, Value b) { return binary("and", a, b); }
inline Value operator|(Value a, Value b) { return binary("or", a, b); }
inline Value logical_not(Value x) { return apply("not", x); }
inline Value equals(const Term& a, const Term& b) { return binary("equal", a, b); }
inline Value less(const Term& a, const Term& b) { return binary("less", a, b); }
inline Value less_equal(const Term& a, const Term& b) { return binary("less_equal", a, b); }
inline Value minimum(const Term& a, const Term& b) { return binary("min", a, b); }
inline Value maximum(const Term& a, const Term& b) { return binary("max", a, b); }
inline Value power(const Term& a, const Term& b) { return binary("pow", a, b); }

inline Value clamp(Value x, const Term& low, const Term& high) {
  return minimum(maximum(x, low), high);
}

}  // namespace oarlock::sdk::expression
