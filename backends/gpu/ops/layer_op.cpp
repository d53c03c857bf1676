// The record of the fused operator `layer`.
#include <algorithm>

#include "ops/functions.hpp"
#include "ops/layer_spec.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

using sdk::require;

void check_per_channel(sdk::Tensor values, Ints dims) {
  if (!values) return;
  const int64_t count = values.count();
  require(values.rank() <= dims.size() &&
              (count == 1 || (count == dims.back() && count == values.dim(-1))),
          values, " is neither one number nor one for each of ", dims.back(), " channels");
}

void apply_gate(sdk::Tensor gate, Dims& dims) {
  if (!gate) return;
  Dims wanted = Dims::filled(dims.size(), 1);
  wanted[0] = gate.rank() > 0 ? gate.dim(0) : 1;
  wanted.back() = dims.back();
  require(sdk::equal(gate.dims(), wanted), "the gate ", gate, " does not fit ", AsShape{dims});
  broadcast_into(dims, wanted);
}

void apply_residual(sdk::Tensor residual, sdk::Attr repeat, Dims& dims) {
  require(residual || !repeat, "there is no residual to repeat");
  if (!residual) return;
  require(residual.rank() > 0 && residual.rank() <= dims.size() && residual.dim(-1) == dims.back(),
          "the residual ", residual, " does not fit ", AsShape{dims});
  Dims repeated = residual.dims();
  if (repeat) {
    const Ints factors = repeat.as_ints();
    require(factors.size() + 2 == repeated.size() && repeated.size() == dims.size(),
            "repeat needs a factor for each spatial axis");
    for (size_t i = 0; i < factors.size(); ++i) {
      require(std::has_single_bit<uint64_t>(factors[i]) && factors[i] > 0 &&
                  factors[i] <= 1 << kMaxRepeatBits,
              "repeat takes small powers of two, but is ", factors);
      repeated[i + 1] = sdk::element_count(Dims{repeated[i + 1], factors[i]});
    }
  }
  broadcast_into(dims, repeated);
}

void layer_shape(sdk::ShapeQuery& query) {
  const sdk::Op op = query.op();
  const LayerSpec spec(op);
  for (size_t i = 0; i < query.operand_count(); ++i) {
    require(!query.operand(i) || query.operand(i).dtype() == DType::kF32, "operands must be f32");
  }
  Dims input = query.operand(kInput).dims();
  const Ints weights = query.operand(kWeights).dims();
  require(input.size() <= kMaxImageRank, "the input has more than ", kMaxImageRank, " axes");
  require(std::ranges::count(weights, sdk::kUnknownDim) == 0, "the weights' shape must be known");
  Dims dims = spec.result_dims(input, weights);
  if (const sdk::Tensor gate = query.operand(kInputGate)) {
    require(spec.is_pointwise(weights), "only a pointwise convolution takes an input gate");
    apply_gate(gate, input);
    dims[0] = input[0];
  }
  require(!spec.window.is_transposed || (!query.operand(kGate) && !query.operand(kResidual)),
          "a transposed convolution takes no gate or residual");
  for (const LayerOperand role : {kBias, kSlope, kScale, kShift}) {
    check_per_channel(query.operand(role), dims);
  }
  apply_gate(query.operand(kGate), dims);
  apply_residual(query.operand(kResidual), op.attr("repeat"), dims);
  if (!query.in_run()) parse_activation(op.attr("activation"));
  query.set_result(DType::kF32, dims);
}

}  // namespace

void add_layer_op(Registry& registry) {
  registry.add_op(
      "layer",
      {.signature = "x, weights, bias?, input_gate?, gate?, residual?, slope?, scale?, shift?; "
                    "kind: conv|conv_transpose|matmul, strides?: ints, dilations?: ints, "
                    "pads?: ints, same?: bool, output_padding?: ints, groups?: int, "
                    "transpose_a?: bool, transpose_b?: bool, activation?: array, "
                    "residual_last?: bool, repeat?: ints",
       .doc = "activation((kind(x * input_gate, weights) + bias) * gate + residual) * scale + "
              "shift. The residual may come last, and its pixels may be repeated.",
       .shape_rule = layer_shape});
}

}  // namespace oarlock::gpu
