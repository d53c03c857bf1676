// The losses that inference exports are known to keep.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Results cross_entropy(Op op) {
  const Value x = op.operand(0);
  Value label = op.operand(1);
  const int64_t axis = resolve_axis(op.int_attr("axis"), rank_of(x));
  const bool is_logits = op.bool_attr("use_softmax");
  const Value logs =
      is_logits ? emit("softmax", {x}, {{"axis", axis}, {"log", true}}) : apply("log", x);
  const Value probabilities = is_logits ? apply("exp", logs) : x;
  if (op.bool_attr("soft_label"))
    return {probabilities, -reduce(label * logs, "sum", {axis}, true)};
  if (label.rank() < x.rank()) label = unsqueeze(label, {axis});
  const Value ignored = equals(label, op.int_attr("ignore_index"));
  return {probabilities,
          select(ignored, 0, -gather_elements(logs, select(ignored, 0, label), axis))};
}

Results huber_loss(Op op) {
  const double delta = op.float_attr("delta");
  const Value residual = op.operand(1) - op.operand(0);
  const Value size = apply("abs", residual);
  return {select(less_equal(size, delta), size * size * 0.5, (size - delta / 2) * delta), residual};
}

Value binary_cross_entropy(Op op) {
  const Value x = op.operand(0), label = op.operand(1);
  const auto bounded_log = [](Value p) { return maximum(apply("log", p), -100); };
  return (label - 1) * bounded_log(1 - x) - label * bounded_log(x);
}

Value sigmoid_cross_entropy(Op op) {
  const Value x = op.operand(0), label = op.operand(1);
  const Value softened = apply("log1p", apply("exp", -apply("abs", x))) + maximum(-x, 0);
  const Value weighted = op.operand(2) ? softened * op.operand(2) : softened;
  const Value counts = logical_not(equals(cast(label, DType::kI64), op.int_attr("ignore_index")));
  const Value loss = select(counts, (1 - label) * x + weighted, 0);
  if (!op.bool_attr("normalize")) return loss;
  return loss / maximum(reduce_all(cast(counts, x.dtype()), "sum"), 1e-5);
}

Value kl_divergence(Op op) {
  const Value x = op.operand(0), label = op.operand(1);
  const Value loss = op.bool_attr("log_target")
                         ? apply("exp", label) * (label - x)
                         : select(less(0, label), label * (apply("log", label) - x), 0);
  const std::string_view reduction = op.string_attr("reduction");
  if (reduction == "batchmean") return reduce_all(loss, "sum") / dim(x, 0);
  return reduction == "none" ? loss : reduce_all(loss, reduction);
}

Results negative_log_likelihood(Op op) {
  const Value x = op.operand(0);
  const Value ignored = equals(op.operand(1), op.int_attr("ignore_index"));
  const Value label = select(ignored, 0, op.operand(1));
  const Value weight =
      select(ignored, 0, op.operand(2) ? gather(op.operand(2), label, 0) : Term(1).as(x.dtype()));
  const Value loss =
      select(ignored, 0, -squeeze(gather_elements(x, unsqueeze(label, {1}), 1), {1}) * weight);
  if (op.string_attr("reduction") == "none") return loss;
  const Value sum = reduce_all(loss, "sum"), total = reduce_all(weight, "sum");
  return {op.string_attr("reduction") == "sum" ? sum : select(equals(total, 0), sum, sum / total),
          total};
}

Value log_loss(Op op) {
  const Value x = op.operand(0), label = op.operand(1);
  const double epsilon = op.float_attr("epsilon");
  return (label - 1) * apply("log", 1 - x + epsilon) - label * apply("log", x + epsilon);
}

Value label_smooth(Op op) {
  const Value label = op.operand(0);
  const double epsilon = op.float_attr("epsilon");
  const Value prior =
      op.operand(1) ? flatten(op.operand(1)) : 1 / Term(dim(label, -1)).as(label.dtype());
  return label * (1 - epsilon) + prior * epsilon;
}

}  // namespace

void add_losses(Operators& ops) {
  ops.add("cross_entropy_with_softmax",
          "input, label; soft_label: bool = false, use_softmax: bool = true, numeric_stable_mode: "
          "bool = true, ignore_index: int = -100, axis: int = -1 -> softmax, loss",
          "The cross entropy of each distribution.", cross_entropy);
  ops.add("huber_loss", "input, label; delta: float -> out, residual",
          "Square within `delta`, linear beyond.", huber_loss);
  ops.add("bce_loss", "input, label", "Binary cross entropy.", binary_cross_entropy);
  ops.add("sigmoid_cross_entropy_with_logits",
          "x, label, pos_weight?; normalize: bool = false, ignore_index: int = -100",
          "Binary cross entropy of logits.", sigmoid_cross_entropy);
  ops.add("kldiv_loss",
          R"(x, label; reduction: none|sum|mean|batchmean = "mean", log_target: bool = false)",
          "The Kullback-Leibler divergence.", kl_divergence);
  ops.add(
      "nll_loss",
      R"(input, label, weight?; ignore_index: int = -100, reduction: none|sum|mean = "mean" -> out, total_weight)",
      "The negative log likelihood.", negative_log_likelihood);
  ops.add("log_loss", "input, label; epsilon: float",
          "Binary cross entropy, with `epsilon` in each logarithm.", log_loss);
  ops.add("label_smooth", "label, prior_dist?; epsilon: float = 0", "Mixes labels with a prior.",
          label_smooth);
}

}  // namespace oarlock::paddle
