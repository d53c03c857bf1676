// The record of the fused operator `layer`.
#include <algorithm>

#include "oarlock/sdk/borrowed_rule.hpp"
#include "ops/functions.hpp"
#include "ops/layer_spec.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

using sdk::require;

constexpr std::string_view kWindowAttrs[] = {"strides", "dilations", "pads", "same", "groups"};

void check_per_channel(sdk::Tensor values, Ints dims) {
  if (!values) return;
  const int64_t count = values.count();
  require(values.rank() <= dims.size() &&
              (count == 1 || (may_equal(count, dims.back()) && may_equal(count, values.dim(-1)))),
          values, " is neither one number nor one for each of ", dims.back(), " channels");
}

void apply_gate(sdk::Tensor gate, Dims& dims) {
  if (!gate) return;
  Dims wanted = Dims::filled(dims.size(), 1);
  wanted[0] = gate.rank() > 0 ? gate.dim(0) : 1;
  wanted.back() = dims.back();
  require(std::ranges::equal(gate.dims(), wanted, may_equal), "the gate ", gate, " does not fit ",
          AsShape{dims});
  broadcast_into(dims, wanted);
}

void apply_residual(sdk::Tensor residual, sdk::Attr repeat, Dims& dims) {
  require(residual || !repeat, "there is no residual to repeat");
  if (!residual) return;
  require(residual.rank() > 0 && residual.rank() <= dims.size() &&
              may_equal(residual.dim(-1), dims.back()),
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
  for (size_t i = 0; i < query.operand_count(); ++i) {
    require(!query.operand(i) || query.operand(i).dtype() == DType::kF32, "operands must be f32");
  }
  Dims input = query.operand(kInput).dims();
  const Ints weights = query.operand(kWeights).dims();
  require(input.size() <= kMaxImageRank, "the input has more than ", kMaxImageRank, " axes");
  const oar_tensor operands[] = {*query.operand(kInput).abi(), *query.operand(kWeights).abi()};
  Dims dims = sdk::result_dims(cat("tensor.", op.string_attr("kind")), op, operands);
  const LayerSpec spec(op);
  require(!spec.is_matmul || weights.size() == 2, "the weights must be one matrix");
  if (const sdk::Tensor gate = query.operand(kInputGate)) {
    require(sdk::element_count(weights) == sdk::kUnknownDim || spec.is_pointwise(weights),
            "only a pointwise convolution takes an input gate");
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
  const bool is_prelu = parse_activation(op.attr("activation")).opcode == Opcode::kPrelu;
  require(is_prelu == static_cast<bool>(query.operand(kSlope)), "prelu and a slope go together");
  query.set_result(DType::kF32, dims);
}

sdk::Values unfuse_layer(sdk::Builder& b, sdk::Op op) {
  sdk::Value value = op.operand(kInput), residual = op.operand(kResidual);
  const auto apply = [&](std::string_view name, sdk::Value other) {
    if (other) value = b(name, {value, other});
  };
  if (const sdk::Attr repeat = op.attr("repeat")) {
    const std::vector<double> scales(repeat.as_ints().begin(), repeat.as_ints().end());
    residual = b("tensor.resize", {residual},
                 {{"kind", "nearest"}, {"coordinates", "asymmetric"}, {"scales", scales}});
  }
  const std::string_view kind = op.string_attr("kind");
  sdk::Attrs attrs = sdk::attrs_of(op);
  std::erase_if(attrs, [&](const sdk::NamedAttr& attr) {
    if (kind == "matmul") return !attr.name.starts_with("transpose_");
    if (attr.name == "output_padding") return kind == "conv";
    return std::ranges::count(kWindowAttrs, attr.name) == 0;
  });
  const bool residual_last = op.bool_attr("residual_last");
  apply("tensor.mul", op.operand(kInputGate));
  value = b(cat("tensor.", kind), {value, op.operand(kWeights)}, attrs);
  apply("tensor.add", op.operand(kBias));
  apply("tensor.mul", op.operand(kGate));
  if (!residual_last) apply("tensor.add", residual);
  value = emit_activation(b, op.attr("activation"), value, op.operand(kSlope));
  apply("tensor.mul", op.operand(kScale));
  apply("tensor.add", op.operand(kShift));
  if (residual_last) apply("tensor.add", residual);
  return {value};
}

}  // namespace

void add_layer_op(Registry& registry) {
  registry.add_op(
      "layer",
      {.signature = "x, weights, bias?, input_gate?, gate?, residual?, slope?, scale?, shift?; "
                    "kind: conv|conv_transpose|matmul, strides?: ints, dilations?: ints, "
                    "pads?: ints, same: bool = false, output_padding?: ints, groups: int = 1, "
                    "transpose_a: bool = false, transpose_b: bool = false, activation?: array, "
                    "residual_last: bool = false, repeat?: ints",
       .doc = "activation((kind(x * input_gate, weights) + bias) * gate + residual) * scale + "
              "shift. The residual may come last, and its pixels may be repeated.",
       .shape_rule = layer_shape,
       .lower = unfuse_layer,
       .samples = R"(
f32[2,5,7], f32[7,9], f32[9], none, none, f32[5,9] {kind = "matmul", activation = ("gelu")}
f32[2,4,6,8], f32[12,1,1,8], f32[12], f32[2,1,1,8], f32[1,1,1,12], f32[2,2,3,12] {kind = "conv", strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0], repeat = [2, 2]}
f32[1,5,6,8], f32[8,3,3,1], none, none, none, f32[1,5,6,8], f32[8], f32[], f32[8] {kind = "conv", strides = [1, 1], dilations = [1, 1], pads = [1, 1, 1, 1], groups = 8, activation = ("prelu"), residual_last = true}
f32[1,3,4,5], f32[4,3,3,5], f32[4] {kind = "conv_transpose", strides = [2, 2], dilations = [1, 1], pads = [1, 0, 1, 1], output_padding = [1, 0], activation = ("clamp", [0.0, 6.0])})"});
}

}  // namespace oarlock::gpu
