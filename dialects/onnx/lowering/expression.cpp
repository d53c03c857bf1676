#include "lowering/expression.hpp"

#include "lowering/folding.hpp"

namespace oarlock::onnx {
namespace {

thread_local Builder* current_builder = nullptr;

// Two numbers are sizes or indices.
DType common_dtype(const Term& a, const Term& b) {
  if (a.dtype() != DType::kNone) return a.dtype();
  return b.dtype() != DType::kNone ? b.dtype() : DType::kI64;
}

}  // namespace

Builder& builder() { return *current_builder; }
Builder* exchange_builder(Builder* next) { return std::exchange(current_builder, next); }

Op emit_op(std::string_view name, ValueList operands, const Attrs& attrs) {
  return builder().create(std::string("tensor.").append(name), operands, attrs);
}

Value emit(std::string_view name, ValueList operands, const Attrs& attrs) {
  const Op op = emit_op(name, operands, attrs);
  const Variable folded = fold(op);
  return folded ? builder().constant(folded) : op.result();
}

Value apply(std::string_view name, Value x) { return emit(name, {x}); }

Value Term::value(DType dtype_of_number) const {
  if (kind_ == Kind::kTensor) return tensor_;
  if (kind_ == Kind::kReal) return scalar(dtype_of_number, real_);
  if (dtype_of_number != DType::kI64) return scalar(dtype_of_number, static_cast<double>(integer_));
  return builder().constant(Variable::copy_of(DType::kI64, {}, &integer_));
}

Value scalar(DType dtype, double value) { return builder().scalar(dtype, value); }

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit("cast", {x}, {{"to", builder().tensor_type(dtype)}});
}

Value widened(Value x) {
  return x && is_float(x.dtype()) && size_of(x.dtype()) == 2 ? cast(x, DType::kF32) : x;
}

Value binary(std::string_view name, const Term& a, const Term& b) {
  const DType dtype = common_dtype(a, b);
  return emit(name, {a.value(dtype), b.value(dtype)});
}

Value operator+(const Term& a, const Term& b) { return binary("add", a, b); }
Value operator-(const Term& a, const Term& b) { return binary("sub", a, b); }
Value operator*(const Term& a, const Term& b) { return binary("mul", a, b); }
Value operator/(const Term& a, const Term& b) { return binary("div", a, b); }
Value operator%(const Term& a, const Term& b) { return binary("mod", a, b); }
Value operator-(Value x) { return apply("neg", x); }
Value operator&(Value a, Value b) { return binary("and", a, b); }
Value operator|(Value a, Value b) { return binary("or", a, b); }
Value equals(const Term& a, const Term& b) { return binary("equal", a, b); }
Value less(const Term& a, const Term& b) { return binary("less", a, b); }
Value less_equal(const Term& a, const Term& b) { return binary("less_equal", a, b); }
Value minimum(const Term& a, const Term& b) { return binary("min", a, b); }
Value maximum(const Term& a, const Term& b) { return binary("max", a, b); }

Value select(Value condition, const Term& a, const Term& b) {
  const DType dtype = common_dtype(a, b);
  return emit("select", {condition, a.value(dtype), b.value(dtype)});
}

Value clamp(Value x, const Term& low, const Term& high) { return minimum(maximum(x, low), high); }

}  // namespace oarlock::onnx
