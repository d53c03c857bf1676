// Normalisations.
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// A vector with one entry for each channel, in a shape that broadcasts to x.
Value per_channel(Value vector, Value x) {
  return with_trailing_axes(vector, rank_of(x) - 1 - rank_of(vector));
}

struct Moments {
  Moments(Value x, const Dims& axes)
      : mean(reduce(x, "mean", axes, true)),
        centred(x - mean),
        variance(reduce(centred * centred, "mean", axes, true)) {}
  Value mean, centred, variance;
};

Values batch_norm(Node node) {
  const Value x = widened(node[0]);
  const auto parameter = [&](size_t index) { return cast(node[index], x.dtype()); };
  Value mean = parameter(3), variance = parameter(4);
  Values results(1);
  if (node.bool_attr("training_mode")) {
    Dims axes = sequence(2, rank_of(x));
    axes.insert(0, 0);
    const Moments batch(x, axes);
    mean = squeeze(batch.mean, axes);
    variance = squeeze(batch.variance, axes);
    const double kept = node.float_attr("momentum");
    results.push_back(cast(parameter(3) * kept + mean * (1 - kept), node[3].dtype()));
    results.push_back(cast(parameter(4) * kept + variance * (1 - kept), node[4].dtype()));
  } else if (node.output_count() > 1) {
    unsupported("the outputs for training need opset 14 and training_mode");
  }
  const Value factor = parameter(1) / apply("sqrt", variance + node.float_attr("epsilon"));
  const Value y = x * per_channel(factor, x) + per_channel(parameter(2) - mean * factor, x);
  results[0] = cast(y, node[0].dtype());
  return results;
}

Value normalise_groups(Node node, Value scale, Value bias, int64_t groups) {
  const Value x = node[0];
  const bool is_image = x.rank() >= 3 && x.rank() <= 5;
  const Value image =
      is_image ? x : reshape(x, shape({sizes(x, 0, 2), size_product(x, 2, rank_of(x))}));
  const Value y = channels_first(emit("group_norm", {channels_last(image), scale, bias},
                                      {{"groups", groups}, {"epsilon", node.attr("epsilon")}}));
  return is_image ? y : reshape(y, shape_of(x));
}

Value instance_norm(Node node) {
  return normalise_groups(node, node[1], node[2], fixed_dim(node[1], 0, "the number of channels"));
}

Value group_norm(Node node) {
  const int64_t groups = node.int_attr("num_groups");
  require(groups > 0, "num_groups cannot be ", groups);
  if (node.opset() >= 21) return normalise_groups(node, node[1], node[2], groups);
  const Value channels = size(node[0], 1), group = iota(channels) / (channels / groups);
  return normalise_groups(node, gather(node[1], group), gather(node[2], group), groups);
}

Values layer_norm(Node node) {
  const Value x = node[0], scale = node[1], bias = node[2];
  const int64_t axis = node.axis();
  // They may broadcast. An unknown last dimension is taken to be theirs unless that is 1.
  const auto has_full_shape = [&](Value v) {
    const bool is_open = axis == rank_of(x) - 1 && x.dim(axis) == kUnknownDim;
    return !v ||
           (is_open ? v.rank() == 1 && v.dim(0) > 1 : equal(v.dims(), x.dims().subspan(axis)));
  };
  const Attrs attrs{{"axis", axis}, {"epsilon", node.attr("epsilon")}};
  Value y;
  if (has_full_shape(scale) && has_full_shape(bias)) {
    y = emit("layer_norm", {x, scale, bias}, attrs);
  } else {
    y = emit("layer_norm", {x}, attrs) * scale;
    if (bias) y = y + bias;
  }
  if (node.output_count() < 2) return {y};
  const Moments moments(widened(x), sequence(axis, rank_of(x)));
  const Value deviation = apply("sqrt", moments.variance + node.float_attr("epsilon"));
  const DType stash = node.dtype_attr("stash_type");
  return {y, cast(moments.mean, stash), cast(1 / deviation, stash)};
}

Value rms_norm(Node node) {
  const Value x = widened(node[0]);
  const Value mean_square = reduce(x * x, "mean", sequence(node.axis(), rank_of(x)), true);
  const Value y = x / apply("sqrt", mean_square + node.float_attr("epsilon"));
  return cast(y, node[1].dtype()) * node[1];
}

Value lp_norm(Node node) {
  const Value x = widened(node[0]);
  const int64_t p = node.int_attr("p");
  require(p == 1 || p == 2, "p must be 1 or 2, not ", p);
  const Value sum = reduce(p == 1 ? apply("abs", x) : x * x, "sum", {node.axis()}, true);
  const Value norm = p == 1 ? sum : apply("sqrt", sum);
  return cast(select(equals(norm, 0), 0, x / norm), node[0].dtype());
}

Value mean_variance_norm(Node node) {
  const Value x = widened(node[0]);
  const Dims axes = axes_in(node.ints_attr("axes"), rank_of(x));
  const Moments moments(x, axes.empty() ? sequence(0, rank_of(x)) : axes);
  const Value deviation = apply("sqrt", moments.variance) + node.float_attr("epsilon");
  return cast(moments.centred / deviation, node[0].dtype());
}

Value local_response_norm(Node node) {
  const Value x = widened(node[0]);
  const int64_t width = node.int_attr("size");
  require(width > 0 && width <= INT32_MAX, "size cannot be ", width);
  // The channels are the one spatial axis of a pool.
  const Value squares = reshape(x * x, shape({sizes(x, 0, 2), size_product(x, 2, rank_of(x))}));
  const Value means = emit("pool", {squares},
                           {{"kind", "mean"},
                            {"kernel", Dims{width}},
                            {"strides", Dims{1}},
                            {"dilations", Dims{1}},
                            {"pads", Dims{(width - 1) / 2, width / 2}},
                            {"count_padding", true}});
  const Value base =
      node.float_attr("bias") + node.float_attr("alpha") * reshape(means, shape_of(x));
  return cast(x / binary("pow", base, node.float_attr("beta")), node[0].dtype());
}

}  // namespace

void add_normalisation(Operators& ops) {
  ops.add("BatchNormalization",
          "X, scale, B, input_mean, input_var; epsilon: float = 1e-5, momentum: float = 0.9, "
          "spatial?: int, training_mode: int = 0",
          batch_norm);
  ops.add("InstanceNormalization", "input, scale, B; epsilon: float = 1e-5", instance_norm);
  ops.add("GroupNormalization",
          "X, scale, bias; epsilon: float = 1e-5, num_groups: int, stash_type?: int", group_norm);
  ops.add("LayerNormalization",
          "X, Scale, B?; axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1", layer_norm);
  ops.add("RMSNormalization", "X, scale; axis: int = -1, epsilon: float = 1e-5, stash_type?: int",
          rms_norm);
  ops.add("LpNormalization", "input; axis: int = -1, p: int = 2", lp_norm);
  ops.add("MeanVarianceNormalization", "X; axes: ints = [0, 2, 3], epsilon: float = 1e-9",
          mean_variance_norm);
  ops.add("LRN", "X; alpha: float = 1e-4, beta: float = 0.75, bias: float = 1, size: int",
          local_response_norm);
}

}  // namespace oarlock::onnx
