#include "gradients.hpp"

#include <algorithm>
#include <numbers>

#include "lowering/operands.hpp"
#include "oarlock/training.h"

namespace oarlock::paddle {
namespace {

// Each gives the gradient of the first operand, from that of the first result. As in Paddle, the
// other operands get none.
using Derivative = Value (*)(Op op, Value g);

Value unchanged(Op /*op*/, Value g) { return g; }

Value clip(Op op, Value g) {
  const Value x = op.operand(0);
  const auto bound = [&](size_t index) { return scalar_of(op.operand(index), x.dtype()); };
  return select(less_equal(bound(1), x) & less_equal(x, bound(2)), g, 0);
}

Value leaky_relu(Op op, Value g) {
  return select(less(op.operand(0), 0), g * op.float_attr("negative_slope"), g);
}

Value softshrink(Op op, Value g) {
  return select(less(op.float_attr("threshold"), apply("abs", op.operand(0))), g, 0);
}

// `negative_slope` is finite everywhere, so that the side not taken adds no NaN to a later order.
Value rectified(Op op, Value g, double positive_slope, Value negative_slope) {
  return g * select(less(0, op.operand(0)), positive_slope, negative_slope);
}

Value elu(Op op, Value g) { return rectified(op, g, 1, op.result() + op.float_attr("alpha")); }

Value celu(Op op, Value g) { return rectified(op, g, 1, op.result() / op.float_attr("alpha") + 1); }

Value selu(Op op, Value g) {
  const double scale = op.float_attr("scale");
  return rectified(op, g, scale, op.result() + scale * op.float_attr("alpha"));
}

Value softplus_slope(Value scaled, double threshold) {
  return select(less(threshold, scaled), 1, apply("sigmoid", scaled));
}

Value softplus(Op op, Value g) {
  return g * softplus_slope(op.operand(0) * op.float_attr("beta"), op.float_attr("threshold"));
}

Value mish(Op op, Value g) {
  const Value x = op.operand(0);
  const double threshold = op.float_attr("lambda");
  const Value curve = apply("tanh", builder()("paddle.softplus", {x}, {{"threshold", threshold}}));
  return g * (curve + x * (1 - curve * curve) * softplus_slope(x, threshold));
}

// A logit that the lowering holds at 64 below the largest still gets its gradient.
Value log_softmax(Op op, Value g) {
  const Value total = g.rank() == 0 ? g : reduce(g, "sum", {op.int_attr("axis")}, true);
  return g - apply("exp", op.result()) * total;
}

Value bce_loss(Op op, Value g) {
  const Value x = op.operand(0);
  return g * (x - op.operand(1)) / maximum((1 - x) * x, 1e-12);
}

Value log_gamma(Op op, Value g) { return g * builder()("paddle.digamma", {op.operand(0)}); }

Value inverse_erf(Op op, Value g) {
  return g * apply("exp", op.result() * op.result()) * (0.5 / std::numbers::inv_sqrtpi);
}

Value inverse(Op op, Value g) {
  return -matmul(op.result(), matmul(g, op.result(), false, true), true, false);
}

Value determinant(Op op, Value g) {
  const int64_t rank = rank_of(op.operand(0));
  const Value inverted = builder()("paddle.inverse", {op.operand(0)});
  return unsqueeze(g * op.result(), {rank - 2, rank - 1}) * move_axis(inverted, -1, -2);
}

constexpr std::pair<std::string_view, Derivative> kDerivatives[] = {
    {"bce_loss", bce_loss},
    {"celu", celu},
    {"clip", clip},
    {"det", determinant},
    {"elu", elu},
    {"erfinv", inverse_erf},
    // Training passes straight through simulated quantisation.
    {"fake_channel_wise_quantize_dequantize_abs_max", unchanged},
    {"fake_quantize_dequantize_abs_max", unchanged},
    {"fake_quantize_dequantize_moving_average_abs_max", unchanged},
    {"gammaln", log_gamma},
    {"inverse", inverse},
    {"leaky_relu", leaky_relu},
    {"lgamma", log_gamma},
    {"log_softmax", log_softmax},
    {"mish", mish},
    {"selu", selu},
    {"softplus", softplus},
    {"softshrink", softshrink},
    {"with_lod", unchanged},
};

int32_t is_fixed(void* /*data*/, const oar_op* op, size_t operand) {
  const std::string_view name = Op(op).name();
  if (name.ends_with("batch_norm")) return operand == 1 || operand == 2;
  const bool takes_settings = name.ends_with("_interp") || name.find("quantize") != name.npos ||
                              name == "paddle.clip" || name == "paddle.dropout";
  return takes_settings && operand > 0;
}

}  // namespace

void add_training_interface(Registrar& registrar) {
  static constexpr oar_training kTraining{sizeof kTraining, nullptr, is_fixed};
  registrar.add_interface("paddle", OAR_TRAINING_INTERFACE, OAR_TRAINING_MAJOR, &kTraining);
}

GradientRule own_gradient(std::string_view name) {
  const auto* found =
      std::ranges::find(kDerivatives, name, [](const auto& row) { return row.first; });
  if (found == std::end(kDerivatives)) return nullptr;
  return [derivative = found->second](Builder& builder, GradientQuery& query) {
    if (!query.result_gradient()) return;
    const Scope scope(builder, kExpressionRules);
    query.give(0, [&] { return derivative(query.op(), query.result_gradient()); });
  };
}

}  // namespace oarlock::paddle
