// Finds the mean of an image that goes through two pointwise convolutions.
#include "device/excitation.hpp"
#include "ops/functions.hpp"
#include "ops/layer_spec.hpp"
#include "passes/fusions.hpp"

namespace oarlock::gpu {
namespace {

using sdk::Op;

bool is_image_mean(Op op) {
  return op.is("tensor.reduce") && op.result().dtype() == DType::kF32 && op.result().rank() == 4 &&
         op.string_attr("kind") == "mean" && op.bool_attr("keep_dims") &&
         sdk::equal(op.ints_attr("axes"), Dims{1, 2});
}

struct Dense {
  Op conv;
  sdk::Attr activation;
};

// Moves `last` past a pointwise convolution and its activation, if it has one.
std::optional<Dense> take_dense(sdk::Builder& builder, Op& last) {
  Dense dense{successor(last)};
  if (!dense.conv.is("tensor.conv") || dense.conv.operand(kInput) != last.result()) return {};
  const sdk::Value filter = dense.conv.operand(kWeights), bias = dense.conv.operand(kBias);
  if (!filter.is_constant() || sdk::element_count(filter.dims()) == 0 ||
      (bias && !bias.is_constant()) || !LayerSpec(dense.conv).is_pointwise(filter.dims())) {
    return {};
  }
  last = dense.conv;
  std::optional<Step> step = step_of(successor(last));
  if (step && step->is_activation() && step->operands.size() == 1) {
    step->operands = {};
    dense.activation = step_attr(builder, *step);
    last = successor(last);
  }
  return dense;
}

double take_shift(Op& last) {
  const Op add = successor(last);
  if (!add.is("tensor.add")) return 0;
  const sdk::Variable constant = add.operand(1).constant();
  if (!constant || constant.tensor().count() != 1 || constant.tensor().rank() > 4) return 0;
  last = add;
  return constant.tensor().element<double>(0);
}

// As [inputs, outputs].
sdk::Value matrix_of(sdk::Builder& builder, const Dense& dense) {
  const sdk::Tensor filter = dense.conv.operand(kWeights).constant().tensor();
  const int64_t outputs = filter.dim(0), inputs = filter.dim(-1);
  const sdk::Variable matrix = sdk::Variable::allocate(DType::kF32, {inputs, outputs});
  float* to = matrix.tensor().data<float>();
  for (int64_t input = 0; input < inputs; ++input) {
    for (int64_t i = 0; i < outputs; ++i) *to++ = filter.data<float>()[i * inputs + input];
  }
  return builder.constant(matrix);
}

}  // namespace

void fuse_excitations(sdk::Builder& builder, const std::string& fused) {
  builder.apply_patterns([&](sdk::Builder& rewriter, Op mean) {
    if (!is_image_mean(mean)) return;
    Op last = mean;
    const auto hidden = take_dense(rewriter, last);
    if (!hidden || hidden->conv.result().dim(-1) > Excitation::kMaxHidden) return;
    const auto gate = take_dense(rewriter, last);
    if (!gate) return;
    const double shift = take_shift(last);
    if (last.result().use_count() == 0) return;
    rewriter.insert_before(last);
    rewriter.set_location(mean.location());
    const sdk::Values operands{mean.operand(0), matrix_of(rewriter, *hidden),
                               hidden->conv.operand(kBias), matrix_of(rewriter, *gate),
                               gate->conv.operand(kBias)};
    rewriter.replace(last, rewriter(fused, operands,
                                    {{"hidden_activation", hidden->activation},
                                     {"gate_activation", gate->activation},
                                     {"shift", shift}}));
  });
}

}  // namespace oarlock::gpu
