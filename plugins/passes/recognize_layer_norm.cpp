// Finds (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) over the last axes. Its scale and
// bias are folded in afterwards, like any affine.
#include "passes.hpp"
#include "product.hpp"

namespace oarlock::passes {
namespace {

// The mean that gives `value`, if it is over the last axes and keeps them.
Op trailing_mean(Value value) {
  const Op mean = value.producer("tensor.reduce");
  if (!mean || mean.string_attr("kind") != "mean" || !mean.bool_attr("keep_dims")) return {};
  const Ints axes = mean.ints_attr("axes");
  return !axes.empty() && equal(axes, axis_range(value.rank() - axes.size(), value.rank())) ? mean
                                                                                            : Op();
}

Value base_of_power(Value value, double exponent) {
  const Op op = value.producer();
  const bool matches = (exponent == 0.5 && op.is("tensor.sqrt")) ||
                       (op.is("tensor.pow") && scalar_operand(op, 1) == exponent);
  if (matches) return op.operand(0);
  const bool is_reciprocal = op.is("tensor.div") && scalar_operand(op, 0) == 1.0;
  return exponent < 0 && is_reciprocal ? base_of_power(op.operand(1), -exponent) : Value();
}

Value normalised(Builder& b, Value centred, Value padded_variance) {
  const Op sub = centred.producer("tensor.sub");
  if (!sub || !padded_variance) return {};
  const Line line = Line::of(padded_variance);
  const Op mean = trailing_mean(sub.operand(1));
  const Op variance = trailing_mean(line.x);
  if (!mean || !variance || line.slope != 1 || line.offset < 0) return {};
  if (mean.operand(0) != sub.operand(0) || mean.attr("axes") != variance.attr("axes")) return {};
  const Op square = variance.operand(0).producer("tensor.mul");
  if (!square || square.operand(0) != centred || square.operand(1) != centred) return {};
  return b("tensor.layer_norm", {sub.operand(0)},
           {{"axis", mean.ints_attr("axes")[0]}, {"epsilon", line.offset}});
}

}  // namespace

bool recognize_layer_norm(Builder& b, Op op) {
  const bool divides = op.is("tensor.div");
  if ((!divides && !op.is("tensor.mul")) || !is_float(op.result().dtype())) return false;
  Value norm = normalised(b, op.operand(0), base_of_power(op.operand(1), divides ? 0.5 : -0.5));
  if (!norm && !divides) norm = normalised(b, op.operand(1), base_of_power(op.operand(0), -0.5));
  if (norm) replace(b, op, norm);
  return static_cast<bool>(norm);
}

}  // namespace oarlock::passes
