#include "lowering/expression.hpp"

#include <algorithm>
#include <cmath>

namespace oarlock::paddle {
namespace {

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

Value is_nan(Value x) { return logical_not(equals(x, x)); }

Value round_ties_away(Value x) {
  // Adding a whole half would carry the number just below 0.5 up to 1.
  const DType dtype = x.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  const double half = dtype == DType::kF64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
  const Value wide = cast(x, dtype);
  return cast(apply("trunc", wide + apply("sign", wide) * half), x.dtype());
}

}  // namespace oarlock::paddle
