// Activations. Those of several steps compute 16-bit floats in f32.
#include "lowering/formulas.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

template <Value (*kFormula)(Node, Value)>
Value rounded_once(Node node) {
  return cast(kFormula(node, widened(node[0])), node[0].dtype());
}

Value exponential_unit(Node node, Value x) {
  return select(less(x, 0), node.float_attr("alpha") * apply("expm1", x), x);
}

Value scaled_unit(Node node, Value x) {
  return node.float_attr("gamma") * exponential_unit(node, x);
}

Value continuous_unit(Node node, Value x) {
  const double alpha = node.float_attr("alpha");
  return select(less(x, 0), alpha * apply("expm1", x / alpha), x);
}

Value softplus(Node /*node*/, Value x) {
  return apply("relu", x) + apply("log1p", apply("exp", -apply("abs", x)));
}

Value softsign(Node /*node*/, Value x) { return x / (1 + apply("abs", x)); }
Value mish(Node node, Value x) { return x * apply("tanh", softplus(node, x)); }

Value swish(Node node, Value x) {
  const double alpha = node.float_attr("alpha");
  return alpha == 1 ? apply("silu", x) : x * apply("sigmoid", alpha * x);
}

Value gelu(Node node, Value x) {
  return emit("gelu", {x}, {{"approximate", node.string_attr("approximate") == "tanh"}});
}

template <Value (*kGate)(Node, Value)>
Value gated(Node node, Value x) {
  return kGate(node, x) * widened(node[1]);
}

Value shrink(Node node) {
  const Value x = is_float(node[0].dtype()) ? node[0] : cast(node[0], DType::kF64);
  const double bound = node.float_attr("lambd"), bias = node.float_attr("bias");
  return cast(select(less(x, -bound), x + bias, select(less(bound, x), x - bias, 0)),
              node[0].dtype());
}

Value parametric_relu(Node node) {
  const Value x = node[0], slope = node[1];
  return is_float(x.dtype()) ? binary("prelu", x, slope) : select(less(x, 0), x * slope, x);
}

// Before opset 13, the axis and all later ones count as one.
template <Value (*kAlongAxis)(Value, int64_t)>
Value along_axis(Node node) {
  const Value x = node[0];
  const bool flattens = node.opset() < 13;
  const int64_t rank = rank_of(x);
  const int64_t axis = node.attr("axis") ? node.axis() : axis_in(flattens ? 1 : -1, rank);
  if (!flattens || axis == rank - 1) return kAlongAxis(x, axis);
  const Value rows = reshape(x, shape({size_product(x, 0, axis), size_product(x, axis, rank)}));
  return reshape(kAlongAxis(rows, 1), shape_of(x));
}

Value hardmax(Value x, int64_t axis) {
  return cast(equals(arg_reduce(x, "max", axis, true), positions(x, axis)), x.dtype());
}

Values dropout(Node node) {
  const auto is_zero = [](Value value) {
    const Variable known = value.constant();
    return known && known.tensor().count() == 1 && known.tensor().element<double>(0) == 0;
  };
  if (node[2] && !is_zero(node[2]) && !is_zero(node[1])) {
    unsupported("training_mode must be the constant false: nothing here draws random numbers");
  }
  if (node.output_count() < 2) return {node[0]};
  const DType mask = node.opset() < 10 ? node[0].dtype() : DType::kBool;
  return {node[0], broadcast(scalar(mask, 1), shape_of(node[0]))};
}

}  // namespace

void add_activations(Operators& ops) {
  ops.add_alias("Relu", "X", "relu");
  ops.add_alias("Sigmoid", "X", "sigmoid");
  ops.add_alias("Tanh", "X", "tanh");
  ops.add_alias("HardSwish", "X", "hard_swish");
  ops.add("HardSigmoid", "X; alpha: float = 0.2, beta: float = 0.5", [](Node node) {
    return emit("hard_sigmoid", {node[0]},
                {{"slope", node.float_attr("alpha")}, {"offset", node.float_attr("beta")}});
  });
  ops.add("LeakyRelu", "X; alpha: float = 0.01",
          [](Node node) { return binary("prelu", node[0], node.float_attr("alpha")); });
  ops.add("ThresholdedRelu", "X; alpha: float = 1",
          [](Node node) { return select(less(node.float_attr("alpha"), node[0]), node[0], 0); });
  ops.add("PRelu", "X, slope", parametric_relu);
  ops.add("Elu", "X; alpha: float = 1", rounded_once<exponential_unit>);
  ops.add("Selu", "X; alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323",
          rounded_once<scaled_unit>);
  ops.add("Celu", "X; alpha: float = 1", rounded_once<continuous_unit>);
  ops.add("Softplus", "X", rounded_once<softplus>);
  ops.add("Softsign", "X", rounded_once<softsign>);
  ops.add("Mish", "X", rounded_once<mish>);
  ops.add("Swish", "X; alpha: float = 1", rounded_once<swish>);
  ops.add("SwiGLU", "A, B; alpha: float = 1", rounded_once<gated<swish>>);
  ops.add("Gelu", "X; approximate: none|tanh = none", rounded_once<gelu>);
  ops.add("GeGLU", "A, B; approximate: none|tanh = none", rounded_once<gated<gelu>>);
  ops.add("Shrink", "X; bias: float = 0, lambd: float = 0.5", shrink);
  ops.add("Softmax", "X; axis?: int", along_axis<softmax>);
  ops.add("LogSoftmax", "X; axis?: int", along_axis<log_softmax>);
  ops.add("Hardmax", "X; axis?: int", along_axis<hardmax>);
  ops.add("Dropout", "data, ratio?, training_mode?; ratio?: float, seed?: int", dropout);
}

}  // namespace oarlock::onnx
