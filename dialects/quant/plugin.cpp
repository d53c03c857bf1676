// Quantisation as a backend with OAR_TARGET_KEEPS_QUANTISATION sees it, whatever the model's
// source. For other backends, source operators lower straight to arithmetic.
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::quant {
namespace {

using namespace sdk;

void check_parameters(const ShapeQuery& query) {
  const Tensor x = query.operand(0), scale = query.operand(1);
  require(is_float(scale.dtype()), "the scale must hold floats, not ", scale.dtype());
  for (const Tensor parameter : {scale, query.operand(2)}) {
    if (!parameter) continue;
    bool fits = parameter.rank() <= x.rank();
    for (int64_t axis = -1; fits && axis >= -std::ssize(parameter.dims()); --axis) {
      const int64_t own = parameter.dim(axis), whole = x.dim(axis);
      fits = own == 1 || own == whole || own == kUnknownDim || whole == kUnknownDim;
    }
    require(fits, parameter, " does not broadcast to ", x);
  }
}

void quantize_rule(ShapeQuery& query) {
  check_parameters(query);
  const Tensor x = query.operand(0);
  const Type to = query.op().type_attr("to");
  require(x.dtype() == query.operand(1).dtype(), "x and the scale must share a dtype");
  require(is_float(to.dtype()) || is_integer(to.dtype()), "cannot quantise to ", to);
  query.set_result(to.dtype(), x.dims());
}

void dequantize_rule(ShapeQuery& query) {
  check_parameters(query);
  query.set_result(query.operand(1).dtype(), query.operand(0).dims());
}

Value cast(Builder& b, Value x, DType dtype) {
  return x.dtype() == dtype ? x : b("tensor.cast", {x}, {{"to", b.tensor_type(dtype)}});
}

Value round_ties_away(Builder& b, Value x) {
  const Value whole = b("tensor.trunc", {x});
  const Value fraction = b("tensor.abs", {b("tensor.sub", {x, whole})});
  return b("tensor.select",
           {b("tensor.equal", {fraction, b.scalar(x.dtype(), 0.5)}),
            b("tensor.add", {whole, b("tensor.sign", {x})}), b("tensor.round", {x})});
}

Values quantize(Builder& b, Op op) {
  Value steps = b("tensor.div", {op.operand(0), op.operand(1)});
  steps = op.string_attr("ties") == "even" ? b("tensor.round", {steps}) : round_ties_away(b, steps);
  if (const Value zero = op.operand(2))
    steps = b("tensor.add", {steps, cast(b, zero, steps.dtype())});
  steps =
      b("tensor.clamp", {steps}, {{"min", op.float_attr("min")}, {"max", op.float_attr("max")}});
  return {cast(b, steps, op.result().dtype())};
}

Values dequantize(Builder& b, Op op) {
  const Value scale = op.operand(1);
  Value steps = cast(b, op.operand(0), scale.dtype());
  if (const Value zero = op.operand(2))
    steps = b("tensor.sub", {steps, cast(b, zero, steps.dtype())});
  return {b("tensor.mul", {steps, scale})};
}

}  // namespace
}  // namespace oarlock::quant

OARLOCK_PLUGIN("quant", "1.0", registrar) {
  using namespace oarlock::quant;
  registrar.require("dialect:tensor");
  registrar.add_dialect({.name = "quant", .doc = "Quantisation, for backends that keep it."});
  registrar.add_op(
      {.name = "quant.quantize",
       .signature =
           R"(x, scale, zero_point?; min: int, max: int, to: type, ties: even|away = "even")",
       .doc = "clamp(round(x / scale) + zero_point, min, max), in the dtype of `to`.",
       .traits = kPure | kElementwise,
       .shape_rule = quantize_rule,
       .lower = quantize,
       .samples = R"(
f32[2,3,19] in (-40, 40), f32[] = [0.25], u8[] = [128] {min = 0, max = 255, to = u8[]}
f32[4,3], f32[3] = [0.5, 0.125, 0.03125] {min = -8, max = 7, to = f32[]}
f32[6] = [0.5, -0.5, 1.5, 2.5, inf, -inf], f32[] = [1] {min = -127, max = 127, to = f32[], ties = "away"})"});
  registrar.add_op({.name = "quant.dequantize",
                    .signature = "steps, scale, zero_point?",
                    .doc = "(steps - zero_point) * scale, in the dtype of the scale.",
                    .traits = kPure | kElementwise,
                    .shape_rule = dequantize_rule,
                    .lower = dequantize,
                    .samples = R"(
u8[2,3,19] in (0, 256), f32[] = [0.25], u8[] = [128]
f32[2,3] = [-8, 0, 7, 1, 2, 3], f32[2,1] in (0.1, 1))"});
}
