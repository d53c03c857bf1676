// Loss functions.

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

Tensor reduce(std::string_view function, const Tensor& losses, std::string_view reduction,
              std::string_view mean_node = "MeanGradNode") {
  if (reduction == "mean") return call({"mean", mean_node}, {losses, axes({})});
  if (reduction == "sum") return sum(losses);
  expect(reduction == "none", function, ": reduction is mean, sum or none, not '", reduction, "'");
  return losses;
}

constexpr std::string_view kMeanAllNode = "MeanAllGradNode";

// The weight of each sample, or no tensor if all count alike. `label` has the rank of the input.
Tensor sample_weights(const Tensor& label, const Tensor& weight, int64_t ignore_index,
                      bool soft_label, int64_t axis, DType dtype) {
  if (soft_label) {
    Shape along_axis(label.ndim(), 1);
    along_axis[axis] = -1;
    return weight ? sum(label * reshape(weight, along_axis), axis, {}, true) : Tensor();
  }
  // Paddle's mean counts ignored samples too, unless ignore_index is a class.
  if (!weight && ignore_index < 0) return {};
  const Tensor counts = not_equal(label, ignore_index);
  if (!weight) return cast(counts, dtype);
  const Tensor classes = unsqueeze(label * cast(counts, label.dtype()), -1);
  return gather_nd(weight, classes) * cast(counts, weight.dtype());
}

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight,
                     int64_t ignore_index, std::string_view reduction, bool soft_label,
                     int64_t axis, bool use_softmax, double label_smoothing) {
  axis = resolve_axis("cross_entropy", axis, input.ndim());
  const bool lacks_axis = label.ndim() + 1 == input.ndim();
  expect(lacks_axis || label.ndim() == input.ndim(), "cross_entropy: the label ", label,
         " does not fit the input ", input);
  Tensor target = lacks_axis ? unsqueeze(label, axis) : label;
  if (label_smoothing > 0) {
    const int64_t classes = input.shape()[axis];
    if (is_integer(label.dtype())) {
      Shape along_axis(input.ndim(), 1);
      along_axis[axis] = classes;
      target = equal(target, reshape(arange(0, classes, 1, label.dtype()), along_axis));
    }
    target = scale(cast(target, input.dtype()), 1 - label_smoothing,
                   label_smoothing / static_cast<double>(classes));
    soft_label = true;
  }
  Tensor losses = call({.name = "cross_entropy_with_softmax", .first_result = 1}, {input, target},
                       {{"soft_label", soft_label},
                        {"use_softmax", use_softmax},
                        {"ignore_index", ignore_index},
                        {"axis", axis}});
  const Tensor weights =
      sample_weights(target, weight, ignore_index, soft_label, axis, losses.dtype());
  if (weight) losses = losses * weights;
  if (reduction == "mean" && weights) {
    const Tensor total = sum(weights);
    return sum(losses) / (total + cast(equal(total, 0), total.dtype()));
  }
  const bool drops_axis = reduction == "none" && lacks_axis && !soft_label;
  return reduce("cross_entropy", drops_axis ? squeeze(losses, axis) : losses, reduction,
                kMeanAllNode);
}

Tensor nll_loss(const Tensor& input, const Tensor& label, const Tensor& weight,
                int64_t ignore_index, std::string_view reduction) {
  return call({"nll_loss"}, {input, label, weight},
              {{"ignore_index", ignore_index}, {"reduction", reduction}});
}

Tensor mse_loss(const Tensor& input, const Tensor& label, std::string_view reduction) {
  return reduce("mse_loss", square(input - label), reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& label, std::string_view reduction) {
  return reduce("l1_loss", abs(input - label), reduction, kMeanAllNode);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& label, std::string_view reduction,
                      double delta) {
  return reduce("smooth_l1_loss", call({"huber_loss"}, {input, label}, {{"delta", delta}}),
                reduction);
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight,
                            std::string_view reduction) {
  const Tensor losses = call({"bce_loss"}, {input, label});
  return reduce("binary_cross_entropy", weight ? losses * weight : losses, reduction, kMeanAllNode);
}

Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                        const Tensor& weight, std::string_view reduction,
                                        const Tensor& pos_weight) {
  const Tensor losses = call({"sigmoid_cross_entropy_with_logits"},
                             {logit, label, pos_weight ? label * (pos_weight - 1) + 1 : Tensor()});
  return reduce("binary_cross_entropy_with_logits", weight ? losses * weight : losses, reduction,
                kMeanAllNode);
}

}  // namespace oarlock
