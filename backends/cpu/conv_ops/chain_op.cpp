// The record of cpu.conv_chain: its shape rule and its decomposition.
#include "conv_ops/registration.hpp"
#include "conv_ops/steps.hpp"

namespace oarlock::cpu::conv {
namespace {

using sdk::Dims;
using sdk::kUnknownDim;
using sdk::require;

// The images between layers have no type to bound them. A stride times this cannot overflow.
constexpr int64_t kLongestAxis = int64_t{1} << 40;

void apply_layer(Step step, sdk::Tensor filter, sdk::Tensor bias, Dims& dims) {
  require(filter && bias, "each layer needs a filter and a bias");
  const LayerSpec spec = layer_spec(step, filter.dims());
  require(is_supported(spec), step.name(), " has a window that the cpu backend does not take");
  require(bias.rank() == 1 && bias.dim(0) == spec.output_channels, "the bias ", bias,
          " does not fit the filter ", filter);
  require(dims.back() == kUnknownDim || dims.back() == spec.input_channels, step.name(),
          ": the input has ", dims.back(), " channels, the filter expects ", spec.input_channels);
  dims.back() = spec.output_channels;
  if (step.name() == "tensor.matmul") return;
  require(filter.rank() == dims.size(), "the filter ", filter, " has another rank than the input");
  for (size_t axis = 1; axis + 1 < dims.size(); ++axis) {
    if (dims[axis] == kUnknownDim) continue;
    const Window& window = axis + 2 == dims.size() ? spec.columns : spec.rows;
    require(dims[axis] <= kLongestAxis, step.name(), ": axis ", axis, " of the input, of size ",
            dims[axis], ", is too large");
    const int64_t size = window.output_size(dims[axis]);
    require(size >= 0, step.name(), ": axis ", axis, " of the input, of size ", dims[axis],
            ", is too small for a window of ", window.extent());
    dims[axis] = size;
  }
}

void apply_operand(Step step, sdk::Tensor operand, Dims& dims) {
  const std::string_view name = kOperandNames[step.operand()];
  require(operand && operand.rank() >= 1 && operand.rank() <= dims.size(), name,
          " is missing or has the wrong rank");
  Dims other = operand.dims();
  require(other.back() == dims.back() || other.back() == kUnknownDim || dims.back() == kUnknownDim,
          step.name(), ": cannot combine ", AsShape{dims}, " with ", AsShape{other});
  if (step.operand() != kResidual) {
    require(other.size() == 4 && other[1] == 1 && other[2] == 1, name, " must be [N, 1, 1, C]");
  } else if (const sdk::Attr attr = step.attr("repeat")) {
    require(other.size() == 4 && attr.as_ints().size() == 2, "only an image can be repeated");
    for (const size_t axis : {1, 2}) {
      if (other[axis] == kUnknownDim) continue;
      other[axis] = sdk::element_count(Dims{other[axis], attr.as_ints()[axis - 1]});
    }
  }
  const Dims before = dims;
  for (size_t axis = 0; axis < other.size(); ++axis) {
    int64_t& dim = dims[dims.size() - other.size() + axis];
    if (other[axis] == 1) continue;
    if (dim == 1 || dim == kUnknownDim) dim = other[axis];
    require(dim == other[axis] || other[axis] == kUnknownDim, step.name(), ": cannot broadcast ",
            AsShape{before}, " with ", AsShape{other});
  }
}

void chain_shape(sdk::ShapeQuery& query) {
  Dims dims = query.operand(kInput).dims();
  require(dims.size() >= 2 && dims.size() <= 4, "the input must have two to four axes");
  for (size_t i = 0; i < query.operand_count(); ++i) {
    require(!query.operand(i) || query.operand(i).dtype() == DType::kF32, "operands must be f32");
  }
  size_t weight = kFirstWeight;
  for (const sdk::Attr attr : query.op().attr("steps").as_array()) {
    const Step step(attr);
    if (step.is_layer()) {
      apply_layer(step, query.operand(weight), query.operand(weight + 1), dims);
      weight += 2;
    } else if (step.operand() != kInput) {
      apply_operand(step, query.operand(step.operand()), dims);
    }
  }
  require(weight > kFirstWeight && weight == query.operand_count(),
          "there must be a layer, and a filter and a bias for each");
  query.set_result(DType::kF32, dims);
}

sdk::Value second_operand(sdk::Builder& builder, sdk::Op chain, Step step) {
  if (step.operand() == kInput) {
    const Floats wide = step.attr("with").as_floats();
    const std::vector<float> values(wide.begin(), wide.end());
    return builder.constant(
        sdk::Variable::copy_of(DType::kF32, {std::ssize(values)}, values.data()));
  }
  const sdk::Value operand = chain.operand(step.operand());
  if (!step.attr("repeat")) return operand;
  const Ints repeat = step.attr("repeat").as_ints();
  return builder("tensor.resize", {operand},
                 {{"kind", "nearest"},
                  {"coordinates", "asymmetric"},
                  {"scales", std::vector<double>(repeat.begin(), repeat.end())}});
}

sdk::Values replay_steps(sdk::Builder& builder, sdk::Op chain) {
  sdk::Value value = chain.operand(kInput);
  size_t weight = kFirstWeight;
  for (const Step step : steps_of(chain)) {
    sdk::Values operands{value};
    if (step.is_layer()) {
      operands.push_back(chain.operand(weight++));
    } else if (step.attr("with")) {
      operands.push_back(second_operand(builder, chain, step));
    }
    value = builder(step.name(), operands, step.operator_attrs());
    if (step.is_layer()) value = builder("tensor.add", {value, chain.operand(weight++)});
  }
  return {value};
}

}  // namespace

void add_chain_op(sdk::Registrar& registrar) {
  registrar.add_op({
      .name = kChainOp,
      .signature =
          "x, input_gate?, output_gate?, residual?, weights*; steps: array, winograd: bool = true",
      .doc = "Convolutions or matmuls that feed one another, with the elementwise operations round "
             "them. Each step names a tensor operator and its attributes.",
      .shape_rule = chain_shape,
      .lower = replay_steps,
      .samples =
          "f32[5,7], none, none, f32[5,9], f32[7,9], f32[9] {steps = ((\"tensor.matmul\"), "
          "(\"tensor.add\", \"with\", \"residual\"), (\"tensor.relu\"))}\n"
          "f32[2,4,6,5], f32[2,1,1,5], none, none, f32[8,1,1,5], f32[8], f32[8,3,3,1], f32[8] "
          "{steps = ((\"tensor.mul\", \"with\", \"input_gate\"), (\"tensor.conv\", "
          "\"strides\", [1,1], \"dilations\", [1,1], \"pads\", [0,0,0,0]), "
          "(\"tensor.hard_swish\"), (\"tensor.mul\", \"with\", [0.5]), (\"tensor.conv\", "
          "\"strides\", [2,1], \"dilations\", [1,1], \"pads\", [1,1,1,1], \"groups\", 8))}",
  });
}

}  // namespace oarlock::cpu::conv
