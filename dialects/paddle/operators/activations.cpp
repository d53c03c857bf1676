#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value softplus(Value x, double beta, double threshold) {
  const Value scaled = beta == 1 ? x : x * beta;
  const Value smooth = apply("log1p", apply("exp", scaled));
  return select(less(threshold, scaled), x, beta == 1 ? smooth : smooth / beta);
}

Value leaky_relu(Value x, double slope) { return emit("prelu", {x, Term(slope).as(x.dtype())}); }

Value softmax(Op op, bool log) {
  const Value x = op.operand(0);
  const Value raised = raise_rank(x, 1);
  const int64_t axis = resolve_axis(op.int_attr("axis"), raised.rank());
  Value y = emit("softmax", {raised}, {{"axis", axis}, {"log", log}});
  // Paddle lets no logit lie more than 64 below the largest.
  if (log) y = maximum(y, reduce(y, "max", {axis}, true) - 64);
  return x.rank() == 0 ? squeeze(y, {0}) : y;
}

Value prelu(Op op) {
  const Value x = op.operand(0), alpha = op.operand(1);
  const std::string_view mode = op.string_attr("mode");
  if (mode == "all") return emit("prelu", {x, reshape(alpha, {})});
  if (mode == "element") return emit("prelu", {x, reshape(alpha, dims(x, 1))});
  return emit("prelu", {x, along_axis(alpha, is_channels_last(op) ? -1 : 1, rank_of(x))});
}

Value dropout(Op op) {
  const Value x = op.operand(0);
  const Value rate = op.operand(2);
  const std::optional<double> known = known_number(rate);
  if (known == 0.0) return x;
  if (!op.bool_attr("is_test")) unsupported("the model was exported in training mode");
  if (op.string_attr("mode") == "upscale_in_train") return x;
  return known ? x * (1 - *known) : x * (1 - scalar_of(rate, x.dtype()));
}

void add_rectifiers(Operators& ops) {
  ops.add("relu", "x", "`max(x, 0)`.", [](Op op) { return apply("relu", op.operand(0)); });
  ops.add("relu6", "x", "Clamps to [0, 6].",
          [](Op op) { return emit("clamp", {op.operand(0)}, {{"min", 0.0}, {"max", 6.0}}); });
  ops.add("hardtanh", "x; t_min: float = 0, t_max: float = 24", "Clamps.", [](Op op) {
    return emit("clamp", {op.operand(0)}, {{"min", op.attr("t_min")}, {"max", op.attr("t_max")}});
  });
  ops.add("leaky_relu", "x; negative_slope: float = 0.02", "Scales negative elements.",
          [](Op op) { return leaky_relu(op.operand(0), op.float_attr("negative_slope")); });
  ops.add("prelu", R"(x, alpha; data_format: string = "NCHW", mode: all|channel|element = "all")",
          "Scales negative elements by `alpha`.", prelu);
  ops.add("rrelu",
          "x; lower: float = 0.125, upper: float = 0.33333334, is_test: bool = false -> out, noise",
          "Leaky ReLU with the mean slope. Inference only.", [](Op op) {
            if (!op.bool_attr("is_test")) unsupported("the model was exported in training mode");
            return leaky_relu(op.operand(0), (op.float_attr("lower") + op.float_attr("upper")) / 2);
          });
  ops.add("thresholded_relu", "x; threshold: float = 1, value: float = 0",
          "`x` above the threshold, else `value`.", [](Op op) {
            const Value x = op.operand(0);
            return select(less(op.float_attr("threshold"), x), x, op.float_attr("value"));
          });
  ops.add("hardshrink", "x; threshold: float = 0.5", "Zero within the threshold.", [](Op op) {
    const Value x = op.operand(0);
    return select(less(apply("abs", x), op.float_attr("threshold")), 0, x);
  });
  ops.add("softshrink", "x; threshold: float = 0.5", "Moves toward zero by the threshold.",
          [](Op op) {
            const double threshold = op.float_attr("threshold");
            return op.operand(0) - clamp(op.operand(0), -threshold, threshold);
          });
  ops.add("elu", "x; alpha: float = 1", "`alpha * (exp(x) - 1)` where negative.", [](Op op) {
    const Value x = op.operand(0);
    return select(less(0, x), x, apply("expm1", x) * op.float_attr("alpha"));
  });
  ops.add("celu", "x; alpha: float = 1", "`alpha * (exp(x / alpha) - 1)` where negative.",
          [](Op op) {
            const Value x = op.operand(0);
            const double alpha = op.float_attr("alpha");
            return select(less(0, x), x, apply("expm1", x / alpha) * alpha);
          });
  ops.add("selu", "x; scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772",
          "`scale * elu(x)`.", [](Op op) {
            const Value x = op.operand(0);
            return select(less(0, x), x, apply("expm1", x) * op.float_attr("alpha")) *
                   op.float_attr("scale");
          });
}

void add_smooth(Operators& ops) {
  ops.add("sigmoid", "x", "`1 / (1 + exp(-x))`.",
          [](Op op) { return apply("sigmoid", as_float(op.operand(0))); });
  for (const char* name : {"silu", "swish"}) {
    ops.add(name, "x", "`x * sigmoid(x)`.", [](Op op) { return apply("silu", op.operand(0)); });
  }
  ops.add("hardswish", "x", "`x * relu6(x + 3) / 6`.",
          [](Op op) { return apply("hard_swish", op.operand(0)); });
  ops.add("hardsigmoid", "x; slope: float = 0.2, offset: float = 0.5",
          "Clamps `slope * x + offset` to [0, 1].",
          [](Op op) { return emit("hard_sigmoid", {op.operand(0)}, attrs_of(op)); });
  ops.add("gelu", "x; approximate: bool = false", "With `erf`, or with `tanh` if approximate.",
          [](Op op) { return emit("gelu", {op.operand(0)}, attrs_of(op)); });
  ops.add("softplus", "x; beta: float = 1, threshold: float = 20",
          "`log(1 + exp(beta * x)) / beta`, or `x` past the threshold.", [](Op op) {
            return softplus(op.operand(0), op.float_attr("beta"), op.float_attr("threshold"));
          });
  ops.add("soft_relu", "x; threshold: float = 40", "Softplus of the clamped `x`.", [](Op op) {
    const double threshold = op.float_attr("threshold");
    return apply("log1p", apply("exp", clamp(op.operand(0), -threshold, threshold)));
  });
  ops.add("mish", "x; lambda: float = 20", "`x * tanh(softplus(x))`.", [](Op op) {
    return op.operand(0) * apply("tanh", softplus(op.operand(0), 1, op.float_attr("lambda")));
  });
  ops.add("logsigmoid", "x", "`log(sigmoid(x))`.", [](Op op) {
    const Value x = op.operand(0);
    return minimum(x, 0) - apply("log1p", apply("exp", -apply("abs", x)));
  });
  ops.add("logit", "x; eps: float = 0.000001", "`log(x / (1 - x))`, after clamping by `eps`.",
          [](Op op) {
            const double eps = op.float_attr("eps");
            const Value x = eps == 0 ? op.operand(0) : clamp(op.operand(0), eps, 1 - eps);
            return apply("log", x / (1 - x));
          });
  ops.add("softsign", "x", "`x / (1 + abs(x))`.",
          [](Op op) { return op.operand(0) / (apply("abs", op.operand(0)) + 1); });
  ops.add("tanh_shrink", "x", "`x - tanh(x)`.",
          [](Op op) { return op.operand(0) - apply("tanh", op.operand(0)); });
  ops.add("stanh", "x; scale_a: float = 0.67, scale_b: float = 1.7159",
          "`scale_b * tanh(scale_a * x)`.", [](Op op) {
            return apply("tanh", op.operand(0) * op.float_attr("scale_a")) *
                   op.float_attr("scale_b");
          });
}

}  // namespace

void add_activations(Operators& ops) {
  add_rectifiers(ops);
  add_smooth(ops);
  ops.add("softmax", "x; axis: int = -1", "Softmax along an axis.",
          [](Op op) { return softmax(op, false); });
  ops.add("log_softmax", "x; axis: int = -1", "The logarithm of softmax.",
          [](Op op) { return softmax(op, true); });
  ops.add("maxout", "x; groups: int, axis: int = 1", "The largest of each run of channels.",
          [](Op op) {
            const Value x = op.operand(0);
            const int64_t axis = resolve_axis(op.int_attr("axis"), rank_of(x));
            const int64_t groups = positive_attr(op, "groups");
            return reduce(split_axis(x, axis, {dim(x, axis) / groups, groups}), "max", {axis + 1});
          });
  ops.add("swiglu", "x, y?", "`silu(x) * y`; without `y`, on the halves of `x`.", [](Op op) {
    const Value x = op.operand(0);
    if (op.operand(1)) return apply("silu", x) * op.operand(1);
    const Size half = dim(x, -1) / 2;
    return apply("silu", slice(x, -1, 0, half)) * slice(x, -1, half, kEnd);
  });
  ops.add("dropout",
          "x, seed_tensor?, p; is_test: bool = false, mode: downgrade_in_infer|upscale_in_train = "
          "\"downgrade_in_infer\", seed: int = 0, fix_seed: bool = false -> out, mask",
          "`x`, or `x * (1 - p)`. Inference only.", dropout);
}

}  // namespace oarlock::paddle
