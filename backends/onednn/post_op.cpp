#include "post_op.hpp"

#include <algorithm>

namespace oarlock::onednn {
namespace {

using enum dnnl::algorithm;
using Named = std::pair<std::string_view, dnnl::algorithm>;

constexpr Named kNames[] = {{"add", binary_add},
                            {"mul", binary_mul},
                            {"linear", eltwise_linear},
                            {"relu", eltwise_relu},
                            {"clip", eltwise_clip},
                            {"logistic", eltwise_logistic},
                            {"swish", eltwise_swish},
                            {"hardswish", eltwise_hardswish},
                            {"hardsigmoid", eltwise_hardsigmoid},
                            {"gelu_erf", eltwise_gelu_erf},
                            {"gelu_tanh", eltwise_gelu_tanh},
                            {"tanh", eltwise_tanh}};

}  // namespace

std::optional<PostOp> PostOp::of_activation(sdk::Op op) {
  const auto number = [&](const char* name) { return static_cast<float>(op.float_attr(name)); };
  if (op.is("tensor.relu")) return PostOp{eltwise_relu};
  if (op.is("tensor.sigmoid")) return PostOp{eltwise_logistic};
  if (op.is("tensor.silu")) return PostOp{eltwise_swish, 1};
  if (op.is("tensor.tanh")) return PostOp{eltwise_tanh};
  if (op.is("tensor.hard_swish")) return PostOp{eltwise_hardswish, 1.0F / 6, 0.5F};
  if (op.is("tensor.hard_sigmoid"))
    return PostOp{eltwise_hardsigmoid, number("slope"), number("offset")};
  if (op.is("tensor.gelu"))
    return PostOp{op.bool_attr("approximate") ? eltwise_gelu_tanh : eltwise_gelu_erf};
  if (op.is("tensor.clamp"))
    return PostOp{eltwise_clip, std::min(number("min"), number("max")), number("max")};
  return std::nullopt;
}

PostOp PostOp::of_attr(sdk::Attr attr) {
  const std::span<const sdk::Attr> parts = attr.as_array();
  sdk::require(parts.size() == 3, "a post-op is a name and two numbers");
  const Named* found = std::ranges::find(kNames, parts[0].as_string(), &Named::first);
  sdk::require(found != std::end(kNames), "there is no post-op '", parts[0].as_string(), "'");
  return {found->second, static_cast<float>(parts[1].as_float()),
          static_cast<float>(parts[2].as_float())};
}

bool PostOp::takes_any_value() const {
  constexpr dnnl::algorithm kFiniteOnly[] = {eltwise_clip, eltwise_hardsigmoid, eltwise_gelu_erf,
                                             eltwise_gelu_tanh};
  // With a slope, relu is a product and not a maximum.
  return algorithm == eltwise_relu ? alpha != 0 : std::ranges::count(kFiniteOnly, algorithm) == 0;
}

sdk::Attr PostOp::as_attr(sdk::Context context) const {
  const std::string_view name = std::ranges::find(kNames, algorithm, &Named::second)->first;
  return context.attr(std::vector{context.attr(name), context.attr(alpha), context.attr(beta)});
}

}  // namespace oarlock::onednn
