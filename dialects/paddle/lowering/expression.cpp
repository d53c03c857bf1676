#include "lowering/expression.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace oarlock::paddle {
namespace {

thread_local Builder* current_builder = nullptr;

DType wider(DType a, DType b) {
  const auto order = [](DType dtype) {
    const size_t family = is_float(dtype) ? 3 : is_integer(dtype) ? 2 : dtype == DType::kBool;
    return std::pair(family, size_of(dtype));
  };
  const DType dtype = order(a) < order(b) ? b : a;
  return dtype == DType::kNone ? DType::kI64 : dtype;
}

template <class To, class From>
Value converted_constant(const Dims& dims, std::span<const From> elements) {
  const Variable variable = Variable::allocate(kDTypeOf<To>, dims);
  std::transform(elements.begin(), elements.end(), variable.tensor().data<To>(),
                 [](From element) { return static_cast<To>(element); });
  return builder().constant(variable);
}

void require_count(const Dims& dims, size_t count) {
  require(element_count(dims) == static_cast<int64_t>(count), count,
          " values do not fill the shape ", AsShape{dims});
}

}  // namespace

Builder& builder() { return *current_builder; }
BuilderScope::BuilderScope(Builder& builder) : outer_(std::exchange(current_builder, &builder)) {}
BuilderScope::~BuilderScope() { current_builder = outer_; }

Op emit_op(std::string_view name, ValueList operands, const Attrs& attrs) {
  return builder().create(std::string("tensor.").append(name), operands, attrs);
}
Value emit(std::string_view name, ValueList operands, const Attrs& attrs) {
  return emit_op(name, operands, attrs).result();
}
Value apply(std::string_view name, Value x) { return emit(name, {x}); }

Term Term::of(Attr number) {
  return number.kind() == OAR_ATTR_FLOAT ? Term(number.as_float()) : Term(number.as_int());
}

Term Term::weak(Value scalar) {
  Term term(scalar);
  term.kind_ = Kind::kWeakTensor;
  return term;
}

Value Term::as(DType dtype) const {
  if (kind_ == Kind::kReal) return builder().scalar(dtype, real_);
  if (kind_ != Kind::kInteger) return cast(tensor_, dtype);
  if (dtype == DType::kI64) return constant(dtype, {}, Ints(&integer_, 1));
  return builder().scalar(dtype, static_cast<double>(integer_));
}

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit("cast", {x}, {{"to", builder().tensor_type(dtype)}});
}

Value as_float(Value x) { return is_float(x.dtype()) ? x : cast(x, DType::kF32); }

Value constant(DType dtype, const Dims& dims, Ints elements) {
  require_count(dims, elements.size());
  if (dtype == DType::kI32) return converted_constant<int32_t>(dims, elements);
  if (dtype == DType::kF32) return converted_constant<float>(dims, elements);
  return cast(converted_constant<int64_t>(dims, elements), dtype);
}

Value constant(DType dtype, const Dims& dims, Floats elements) {
  require_count(dims, elements.size());
  if (dtype == DType::kF32) return converted_constant<float>(dims, elements);
  const auto fits = [](double element) { return std::abs(element) < 0x1p31; };
  if (is_integer(dtype) && std::all_of(elements.begin(), elements.end(), fits)) {
    return constant(dtype, dims, std::vector<int64_t>(elements.begin(), elements.end()));
  }
  return cast(converted_constant<double>(dims, elements), dtype);
}

Value binary(std::string_view name, const Term& a, const Term& b) {
  const DType dtype = wider(a.dtype(), b.dtype());
  return emit(name, {a.as(dtype), b.as(dtype)});
}

Value operator+(const Term& a, const Term& b) { return binary("add", a, b); }
Value operator-(const Term& a, const Term& b) { return binary("sub", a, b); }
Value operator*(const Term& a, const Term& b) { return binary("mul", a, b); }
Value operator/(const Term& a, const Term& b) { return binary("div", a, b); }
Value operator-(Value x) { return apply("neg", x); }
Value operator&(Value a, Value b) { return binary("and", a, b); }
Value operator|(Value a, Value b) { return binary("or", a, b); }
Value logical_not(Value x) { return apply("not", x); }
Value equals(const Term& a, const Term& b) { return binary("equal", a, b); }
Value less(const Term& a, const Term& b) { return binary("less", a, b); }
Value less_equal(const Term& a, const Term& b) { return binary("less_equal", a, b); }
Value minimum(const Term& a, const Term& b) { return binary("min", a, b); }
Value maximum(const Term& a, const Term& b) { return binary("max", a, b); }
Value power(const Term& a, const Term& b) { return binary("pow", a, b); }

Value select(Value condition, const Term& a, const Term& b) {
  const DType dtype = wider(a.dtype(), b.dtype());
  return emit("select", {condition, a.as(dtype), b.as(dtype)});
}

Value clamp(Value x, const Term& low, const Term& high) { return minimum(maximum(x, low), high); }

Value is_nan(Value x) { return logical_not(equals(x, x)); }

Value round_ties_away(Value x) {
  // Adding a whole half would carry the number just below 0.5 up to 1.
  const DType dtype = x.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  const double half = dtype == DType::kF64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
  const Value wide = cast(x, dtype);
  return cast(apply("trunc", wide + apply("sign", wide) * half), x.dtype());
}

}  // namespace oarlock::paddle
