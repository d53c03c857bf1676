// Losses of classifiers.
#include "lowering/formulas.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value negative_log_likelihood(Node node, Value log_probabilities) {
  const Value x = widened(log_probabilities), labels = cast(node[1], DType::kI64);
  const Value ignored = node.attr("ignore_index") ? equals(labels, node.int_attr("ignore_index"))
                                                  : zeros(DType::kBool, shape_of(labels));
  const Value classes = select(ignored, 0, labels);
  const Value weight = node[2] ? gather(widened(node[2]), classes) : scalar(x.dtype(), 1);
  const Value picked = squeeze(gather_elements(x, unsqueeze(classes, {1}), 1), {1});
  Value loss = select(ignored, 0, -picked * weight);
  const std::string_view reduction = node.string_attr("reduction");
  const Dims all = sequence(0, rank_of(loss));
  if (reduction != "none") loss = reduce(loss, "sum", all);
  if (reduction == "mean") loss = loss / reduce(select(ignored, 0, weight), "sum", all);
  return cast(loss, node[0].dtype());
}

Values cross_entropy(Node node) {
  const Value log_probabilities = log_softmax(widened(node[0]), 1);
  return {negative_log_likelihood(node, log_probabilities),
          cast(log_probabilities, node[0].dtype())};
}

}  // namespace

void add_losses(Operators& ops) {
  constexpr const char* kSignature =
      "input, target, weight?; ignore_index?: int, reduction: none|sum|mean = mean";
  ops.add("NegativeLogLikelihoodLoss", kSignature,
          [](Node node) { return negative_log_likelihood(node, node[0]); });
  ops.add("SoftmaxCrossEntropyLoss", kSignature, cross_entropy);
}

}  // namespace oarlock::onnx
