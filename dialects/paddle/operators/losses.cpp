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
  ops.add("label_smooth", "label, prior_dist?; epsilon: float = 0", "Mixes labels with a prior.",
          label_smooth);
}

}  // namespace oarlock::paddle
