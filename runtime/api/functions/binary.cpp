// Functions of each element of several tensors, which broadcast and are promoted to one dtype.

#include <algorithm>
#include <cmath>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

using Value = const TensorOrNumber&;

// With a number for an operand, Paddle calls another operator, which has only one input.
constexpr std::string_view kScaleNode = "ScaleGradNode";

Tensor call_as(DType dtype, Operator op, Value x, Value y, std::string_view number_node = {}) {
  if (x.tensor().dtype() == dtype && y.tensor().dtype() == dtype)
    return call(op, {x.tensor(), y.tensor()});
  const auto kind_of = [&](Value value) {
    return value.is_number() && !number_node.empty() ? Argument::kLiteral : Argument::kTensor;
  };
  if (!number_node.empty() && (x.is_number() || y.is_number())) op.node = number_node;
  return call(op, {{as_tensor(x, dtype), kind_of(x)}, {as_tensor(y, dtype), kind_of(y)}});
}

Tensor binary(const Operator& op, Value x, Value y, std::string_view number_node = {}) {
  return call_as(promoted_dtype(op.name, x, y), op, x, y, number_node);
}

// For the operators that broadcast here, but not in Paddle, which may have to run the program.
TensorList broadcast_if_traced(TensorList tensors) {
  if (std::ranges::none_of(tensors, &Tensor::is_traced)) return tensors;
  Tensor model = as_tensor(0, DType::kI32);
  for (const Tensor& tensor : tensors) model = model + zeros_like(tensor, DType::kI32);
  for (Tensor& tensor : tensors) tensor = expand_as(tensor, model);
  return tensors;
}

Tensor compare_within(std::string_view name, const Tensor& x, const Tensor& y, double rtol,
                      double atol, bool equal_nan) {
  return call({name, kNoGradient},
              {x, y, as_tensor(rtol, DType::kF64), as_tensor(atol, DType::kF64)},
              {{"equal_nan", equal_nan}});
}

}  // namespace

Tensor add(Value x, Value y) { return binary({"add"}, x, y, kScaleNode); }
Tensor subtract(Value x, Value y) { return binary({"subtract"}, x, y, kScaleNode); }
Tensor multiply(Value x, Value y) { return binary({"multiply"}, x, y, kScaleNode); }
Tensor remainder(Value x, Value y) { return binary({"remainder"}, x, y); }
Tensor maximum(Value x, Value y) { return binary({"maximum"}, x, y); }
Tensor minimum(Value x, Value y) { return binary({"minimum"}, x, y); }
Tensor fmax(Value x, Value y) { return binary({"fmax"}, x, y); }
Tensor fmin(Value x, Value y) { return binary({"fmin"}, x, y); }

Tensor floor_divide(Value x, Value y) { return binary({"floor_divide", kNoGradient}, x, y); }
Tensor equal(Value x, Value y) { return binary({"equal", kNoGradient}, x, y); }
Tensor not_equal(Value x, Value y) { return binary({"not_equal", kNoGradient}, x, y); }
Tensor less_than(Value x, Value y) { return binary({"less_than", kNoGradient}, x, y); }
Tensor less_equal(Value x, Value y) { return binary({"less_equal", kNoGradient}, x, y); }
Tensor greater_than(Value x, Value y) { return binary({"greater_than", kNoGradient}, x, y); }
Tensor greater_equal(Value x, Value y) { return binary({"greater_equal", kNoGradient}, x, y); }
Tensor logical_and(Value x, Value y) { return binary({"logical_and", kNoGradient}, x, y); }
Tensor logical_or(Value x, Value y) { return binary({"logical_or", kNoGradient}, x, y); }
Tensor logical_xor(Value x, Value y) { return binary({"logical_xor", kNoGradient}, x, y); }
Tensor bitwise_and(Value x, Value y) { return binary({"bitwise_and", kNoGradient}, x, y); }
Tensor bitwise_or(Value x, Value y) { return binary({"bitwise_or", kNoGradient}, x, y); }
Tensor bitwise_xor(Value x, Value y) { return binary({"bitwise_xor", kNoGradient}, x, y); }

Tensor divide(Value x, Value y) {
  const DType dtype = promoted_dtype("divide", x, y);
  return call_as(is_float(dtype) ? dtype : DType::kF32, {"divide"}, x, y,
                 y.is_number() ? "DivScaleGradNode" : "");
}

Tensor pow(Value x, Value y) {
  const DType dtype = promoted_dtype("pow", x, y);
  // The usual exponents are worth a function each: they lower to products and roots.
  if (y.is_number() && std::abs(y.real()) <= 4 && std::fmod(y.real(), 0.5) == 0)
    return call({"pow"}, {as_tensor(x, dtype)}, {{"y", y.real()}});
  return call_as(dtype, {"elementwise_pow"}, x, y, y.is_number() ? "PowGradNode" : "");
}

Tensor atan2(Value x, Value y) {
  const DType dtype = promoted_dtype("atan2", x, y);
  const TensorList both = broadcast_if_traced({as_tensor(x, dtype), as_tensor(y, dtype)});
  return call({"atan2"}, {both[0], both[1]});
}

Tensor lerp(const Tensor& x, const Tensor& y, Value weight) {
  return call({"lerp"}, {x, y, as_tensor(weight, x.dtype())});
}

Tensor add_n(const std::vector<Tensor>& inputs) {
  return call({"add_n", "AddNGradNodeFinal"}, {inputs});
}

Tensor where(const Tensor& condition, Value x, Value y) {
  expect(x && y, "where: x and y must be given; `nonzero` finds where a condition holds");
  const DType dtype = promoted_dtype("where", x, y);
  const TensorList all = broadcast_if_traced({condition, as_tensor(x, dtype), as_tensor(y, dtype)});
  return call({"where"}, {all[0], all[1], all[2]});
}

Tensor isclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  return compare_within("isclose", x, y, rtol, atol, equal_nan);
}

Tensor allclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  return compare_within("allclose", x, y, rtol, atol, equal_nan);
}

Tensor equal_all(const Tensor& x, const Tensor& y) {
  return call({"equal_all", kNoGradient}, {x, y});
}

}  // namespace oarlock
