// Activations. Each decomposes into arithmetic.
#include <cmath>
#include <numbers>

#include "checks.hpp"
#include "emitter.hpp"
#include "gradients/rules.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

constexpr uint32_t kMap = kPure | kElementwise;

Value clamp(Emitter& emit, Value x, double lowest, double highest) {
  return emit("min", {emit("max", {x, emit.number(lowest)}), emit.number(highest)});
}

Value hard_sigmoid(Emitter& emit, Value x, double slope, double offset) {
  return clamp(emit, emit("add", {emit("mul", {x, emit.number(slope)}), emit.number(offset)}), 0,
               1);
}

Value sigmoid(Emitter& emit, Value x) {
  const Value one = emit.number(1);
  return emit("div", {one, emit("add", {emit("exp", {emit("neg", {x})}), one})});
}

Value gelu(Emitter& emit, Value x) {
  Value curve;
  if (emit.op().bool_attr("approximate")) {
    const Value cube = emit("mul", {emit("mul", {x, x}), x});
    const Value inner = emit("add", {x, emit("mul", {cube, emit.number(0.044715)})});
    curve = emit("tanh", {emit("mul", {inner, emit.number(std::sqrt(2 / std::numbers::pi))})});
  } else {
    curve = emit("erf", {emit("mul", {x, emit.number(std::sqrt(0.5))})});
  }
  return emit("mul", {emit("mul", {x, emit.number(0.5)}), emit("add", {curve, emit.number(1)})});
}

Value prelu(Emitter& emit, Value x) {
  return emit("select", {emit("less", {emit.number(0), x}), x, emit("mul", {x, emit.operand(1)})});
}

void clamp_rule(ShapeQuery& q) {
  like_operand<Accepts::kNumbers>(q);
  require(!std::isnan(q.op().float_attr("min")) && !std::isnan(q.op().float_attr("max")),
          "a bound is NaN");
}

constexpr std::string_view kSamples = R"(
f32[2,3,19] in (-8, 8)
f32[]
f32[0,3]
f32[7] = [nan, inf, 0, 3, -3, 100, -100])";

}  // namespace

void add_activations(Registrar& registrar) {
  using enum Accepts;
  registrar.add_op({.name = "tensor.relu",
                    .signature = "x",
                    .doc = "max(x, 0).",
                    .traits = kMap,
                    .shape_rule = like_operand<kNumbers>,
                    .lower = decompose_exactly(
                        [](Emitter& emit, Value x) { return emit("max", {x, emit.number(0)}); }),
                    .gradient = rule([](Term g, Term, Term y) { return select(0 < y, g, 0); }),
                    .samples = kSamples});
  registrar.add_op({.name = "tensor.sigmoid",
                    .signature = "x",
                    .doc = "1 / (1 + exp(-x)).",
                    .traits = kMap,
                    .shape_rule = like_operand<kFloats>,
                    .lower = decompose(sigmoid),
                    .gradient = rule([](Term g, Term, Term y) { return g * y * (1 - y); }),
                    .samples = kSamples});
  registrar.add_op({.name = "tensor.silu",
                    .signature = "x",
                    .doc = "x * sigmoid(x).",
                    .traits = kMap,
                    .shape_rule = like_operand<kFloats>,
                    .lower = decompose([](Emitter& emit, Value x) {
                      return emit("mul", {x, emit("sigmoid", {x})});
                    }),
                    .gradient = rule([](Term g, Term x, Term) {
                      const Term gate = x("sigmoid");
                      return g * gate * (x * (1 - gate) + 1);
                    }),
                    .samples = kSamples});
  registrar.add_op({.name = "tensor.hard_swish",
                    .signature = "x",
                    .doc = "x * clamp(x / 6 + 0.5, 0, 1).",
                    .traits = kMap,
                    .shape_rule = like_operand<kFloats>,
                    .lower = decompose([](Emitter& emit, Value x) {
                      return emit("mul", {x, hard_sigmoid(emit, x, 1.0 / 6, 0.5)});
                    }),
                    .gradient = rule([](Term g, Term x, Term) {
                      return select(-3 < x, select(x < 3, g * (x / 3 + 0.5), g), 0);
                    }),
                    .samples = kSamples});
  registrar.add_op({.name = "tensor.clamp",
                    .signature = "x; min: float, max: float",
                    .doc = "min(max(x, min), max), with the bounds cast to the dtype of x.",
                    .traits = kMap,
                    .shape_rule = clamp_rule,
                    .lower = decompose_exactly([](Emitter& emit, Value x) {
                      return clamp(emit, x, emit.op().float_attr("min"),
                                   emit.op().float_attr("max"));
                    }),
                    .gradient = rule(clamp_gradient),
                    .samples = R"(
f32[2,3,19] in (-8, 8) {min = 0.0, max = 6.0}
f32[4] = [nan, inf, -inf, 0] {min = -inf, max = 0.5}
f32[5] {min = 1.0, max = -1.0}
f32[0] {min = 0.0, max = 1.0}
i64[9] {min = -2.5, max = inf}
u8[9] {min = 300.0, max = 400.0})"});
  registrar.add_op({.name = "tensor.hard_sigmoid",
                    .signature = "x; slope: float, offset: float",
                    .doc = "clamp(slope * x + offset, 0, 1).",
                    .traits = kMap,
                    .shape_rule = like_operand<kFloats>,
                    .lower = decompose([](Emitter& emit, Value x) {
                      const Op op = emit.op();
                      return hard_sigmoid(emit, x, op.float_attr("slope"), op.float_attr("offset"));
                    }),
                    .gradient = rule(hard_sigmoid_gradient),
                    .samples = R"(
f32[2,3,19] in (-4, 4) {slope = 0.2, offset = 0.5}
f32[4] = [nan, inf, -inf, 0] {slope = -0.5, offset = 0.25})"});
  registrar.add_op({.name = "tensor.gelu",
                    .signature = "x; approximate: bool = false",
                    .doc = "x times the normal distribution's CDF at x, or its tanh approximation.",
                    .traits = kMap,
                    .shape_rule = like_operand<kFloats>,
                    .lower = decompose(gelu),
                    .gradient = rule(gelu_gradient),
                    .samples = R"(
f32[2,3,19] in (-6, 6)
f32[2,3,19] in (-6, 6) {approximate = true}
f32[5] = [nan, inf, 0, 100, -100]
f32[0])"});
  registrar.add_op({.name = "tensor.prelu",
                    .signature = "x, slope",
                    .doc = "x where it is positive, else slope * x.",
                    .traits = kMap,
                    .shape_rule = like_broadcast_operands<kFloats>,
                    .lower = decompose(prelu),
                    .gradient = rule(prelu_gradient),
                    .samples = R"(
f32[2,3,19], f32[19]
f32[2,3,4], f32[] = [0.1]
f32[5], f32[2,1]
f32[3] = [nan, inf, -inf], f32[] = [0.25])"});
}

}  // namespace oarlock::tensor
