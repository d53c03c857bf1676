// Tensors made from sizes and numbers.

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

DType or_float(DType dtype) { return dtype == DType::kNone ? DType::kF32 : dtype; }

}  // namespace

Tensor zeros(const IntList& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const IntList& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full(const IntList& shape, const TensorOrNumber& fill_value, DType dtype) {
  const bool is_bool = dtype == DType::kNone && fill_value.dtype() == DType::kBool;
  dtype = is_bool ? DType::kBool : or_float(dtype);
  if (!shape.traced()) make_layout(dtype, shape.values());
  return as_created(call({"full_with_tensor", kNoGradient},
                         {literal(as_tensor(fill_value, dtype)), sizes(shape)},
                         {{"dtype", dtype}}));
}

Tensor zeros_like(const Tensor& x, DType dtype) { return full_like(x, 0, dtype); }
Tensor ones_like(const Tensor& x, DType dtype) { return full_like(x, 1, dtype); }

Tensor full_like(const Tensor& x, const TensorOrNumber& fill_value, DType dtype) {
  if (dtype == DType::kNone) dtype = x.dtype();
  return call({"full_like", kNoGradient}, {x, literal(as_tensor(fill_value, dtype))},
              {{"dtype", dtype}});
}

Tensor arange(const TensorOrNumber& start, const TensorOrNumber& end, const TensorOrNumber& step,
              DType dtype) {
  if (!end) return arange(0, start ? start : TensorOrNumber(0), step, dtype);
  const bool has_float = is_float(start.dtype()) || is_float(end.dtype()) || is_float(step.dtype());
  if (dtype == DType::kNone) dtype = has_float ? DType::kF32 : DType::kI64;
  const auto bound = [&](const TensorOrNumber& value) { return as_tensor(value, dtype); };
  return as_created(
      call({"arange", kNoGradient}, {bound(start), bound(end), bound(step)}, {{"dtype", dtype}}));
}

Tensor linspace(const TensorOrNumber& start, const TensorOrNumber& stop, int64_t num, DType dtype) {
  dtype = or_float(dtype);
  expect(num >= 0 && num <= INT32_MAX, "linspace: there cannot be ", num, " elements");
  return as_created(
      call({"linspace", kNoGradient},
           {as_tensor(start, dtype), as_tensor(stop, dtype), as_tensor(num, DType::kI32)},
           {{"dtype", dtype}}));
}

Tensor eye(int64_t num_rows, std::optional<int64_t> num_columns, DType dtype) {
  const int64_t columns = num_columns.value_or(num_rows);
  make_layout(or_float(dtype), Shape{num_rows, columns});
  return as_created(call({"eye", kNoGradient},
                         {as_tensor(num_rows, DType::kI64), as_tensor(columns, DType::kI64)},
                         {{"dtype", or_float(dtype)}}));
}

std::vector<Tensor> meshgrid(const VariadicTensors& args) {
  const TensorList grids = call_all({"meshgrid"}, {args});
  return {grids.begin(), grids.end()};
}

}  // namespace oarlock
