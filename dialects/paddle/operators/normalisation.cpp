#include "lowering/loop.hpp"
#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// Mean, then variance, with the reduced axes kept.
Values moments(Value x, const Dims& axes) {
  const Value mean = reduce(x, "mean", axes, true);
  const Value centred = x - mean;
  return {mean, reduce(centred * centred, "mean", axes, true)};
}

// Half-precision models keep these weights in float32.
Value like(Value weight, Value x) { return weight ? cast(weight, x.dtype()) : weight; }

Value scale_channels(Value x, int64_t axis, Value scale, Value shift) {
  const int64_t rank = rank_of(x);
  return x * along_axis(like(scale, x), axis, rank) + along_axis(like(shift, x), axis, rank);
}

Results batch_norm(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = resolve_axis(is_channels_last(op) || rank_of(x) == 1 ? -1 : 1, x.rank());
  Value mean = op.operand(1), variance = op.operand(2);
  const bool stored = op.bool_attr("use_global_stats") ||
                      (op.bool_attr("is_test") && !op.bool_attr("trainable_statistics"));
  if (!stored) {
    Dims others = axis_range(0, rank_of(x));
    others.erase(axis);
    const Values batch = moments(cast(x, mean.dtype()), others);
    mean = flatten(batch[0]);
    variance = flatten(batch[1]);
  }
  const Value deviation = apply("sqrt", variance + op.float_attr("epsilon"));
  const Value scale = op.operand(3) ? op.operand(3) / deviation : 1 / deviation;
  const Value shift = op.operand(4) ? op.operand(4) - mean * scale : -(mean * scale);
  const Value y = scale_channels(x, axis, scale, shift);
  return stored ? Results{y, mean, variance} : y;
}

Results layer_norm(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = resolve_axis(op.int_attr("begin_norm_axis"), rank_of(x));
  const auto shaped = [&](Value weight) {
    if (!weight || (weight.rank() == 1 && axis + 1 == rank_of(x))) return like(weight, x);
    return reshape(like(weight, x), dims(x, axis));
  };
  return emit("layer_norm", {x, shaped(op.operand(1)), shaped(op.operand(2))},
              {{"axis", axis}, {"epsilon", op.attr("epsilon")}});
}

Value group_norm(Op op) {
  const Value x = to_channels_last(op, op.operand(0), rank_of(op.operand(0)) - 2);
  const Value y = emit("group_norm", {x, like(op.operand(1), x), like(op.operand(2), x)},
                       {{"groups", op.attr("groups")}, {"epsilon", op.attr("epsilon")}});
  return from_channels_last(op, y);
}

Value instance_norm(Op op) {
  const Value x = op.operand(0), scale = like(op.operand(1), x), bias = like(op.operand(2), x);
  if (x.dim(1) != kUnknownDim) {
    const Value y = emit("group_norm", {move_axis(x, 1, -1), scale, bias},
                         {{"groups", x.dim(1)}, {"epsilon", op.attr("epsilon")}});
    return move_axis(y, -1, 1);
  }
  const Values each = moments(x, axis_range(2, rank_of(x)));
  Value y = (x - each[0]) / apply("sqrt", each[1] + op.float_attr("epsilon"));
  if (scale) y = y * along_axis(scale, 1, rank_of(x));
  return bias ? y + along_axis(bias, 1, rank_of(x)) : y;
}

Results rms_norm(Op op) {
  const Value x = op.operand(0);
  const int64_t axes = std::max<int64_t>(std::ssize(op.ints_attr("normalized_shape")), 1);
  const Value wide = x.dtype() == DType::kF64 ? x : cast(x, DType::kF32);
  const Value square = reduce(wide * wide, "mean", axis_range(-axes, 0), true);
  const Value y = wide / apply("sqrt", square + op.float_attr("epsilon"));
  return cast(op.operand(1) ? y * op.operand(1) : y, x.dtype());
}

Results local_response_norm(Op op) {
  const Value x = to_channels_last(op, op.operand(0), 2);
  const int64_t width = positive_attr(op, "n");
  const Value channels = unsqueeze(merge_axes(x * x, 0, 3), {2});
  const Value mean = emit("pool", {channels},
                          {{"kind", "mean"},
                           {"kernel", Dims{width}},
                           {"strides", Dims{1}},
                           {"dilations", Dims{1}},
                           {"pads", Dims{(width - 1) / 2, width / 2}},
                           {"count_padding", true}});
  const double alpha = op.float_attr("alpha") * static_cast<double>(width);
  const Value base = reshape_like(mean, x) * alpha + op.float_attr("k");
  return {from_channels_last(op, x * power(base, -op.float_attr("beta"))),
          from_channels_last(op, base)};
}

Value spectral_norm(Op op) {
  const Value weight = op.operand(0);
  const Value matrix = merge_axes(move_axis(weight, op.int_attr("dim"), 0), 1, rank_of(weight));
  const auto unit = [&](Value x) {
    return x / (apply("sqrt", reduce_all(x * x, "sum")) + op.float_attr("eps"));
  };
  const Values start{unsqueeze(flatten(op.operand(1)), {1}),
                     unsqueeze(flatten(op.operand(2)), {1})};
  const Values pair = repeat(op.int_attr("power_iters"), start, [&](Value, const Values& last) {
    const Value v = unit(matmul(matrix, last[0], true));
    return Values{unit(matmul(matrix, v)), v};
  });
  return weight / reduce_all(pair[0] * matmul(matrix, pair[1]), "sum");
}

}  // namespace

void add_normalisation(Operators& ops) {
  for (const char* name : {"batch_norm", "sync_batch_norm"}) {
    ops.add(name,
            "x, mean, variance, scale?, bias?; is_test: bool = false, momentum: float = 0.9, "
            R"(epsilon: float = 0.00001, data_format: string = "NCHW", )"
            "use_global_stats: bool = false, trainable_statistics: bool = false "
            "-> out, mean_out, variance_out, saved_mean, saved_variance, reserve_space",
            "Normalises each channel. Stored statistics are never updated.", batch_norm);
  }
  ops.add("layer_norm",
          "x, scale?, bias?; epsilon: float = 0.00001, begin_norm_axis: int = 1 "
          "-> out, mean, variance",
          "Normalises over the last axes.", layer_norm);
  ops.add("group_norm",
          "x, scale?, bias?; epsilon: float = 0.00001, groups: int, "
          R"(data_format: string = "NCHW" -> y, mean, variance)",
          "Normalises each group of channels of each sample.", group_norm);
  ops.add("instance_norm",
          "x, scale?, bias?; epsilon: float = 0.00001 -> y, saved_mean, saved_variance",
          "Normalises each channel of each sample.", instance_norm);
  ops.add("rms_norm",
          "x, scale?; normalized_shape: ints = [], epsilon: float = 0.00001 -> y, invvar",
          "Divides by the root mean square of the last axes.", rms_norm);
  ops.add("lrn",
          "x; n: int = 5, k: float = 2, alpha: float = 0.0001, beta: float = 0.75, "
          R"(data_format: string = "AnyLayout" -> out, mid_out)",
          "Local response normalisation across channels.", local_response_norm);
  ops.add("affine_channel", R"(x, scale, bias; data_layout: string = "AnyLayout")",
          "Scales and shifts each channel.", [](Op op) {
            const bool last = op.string_attr("data_layout") != "NCHW";
            return scale_channels(op.operand(0), last ? -1 : 1, op.operand(1), op.operand(2));
          });
  ops.add("spectral_norm", "weight, u, v; dim: int = 0, power_iters: int = 1, eps: float = 1e-12",
          "Divides by the largest singular value, found by power iteration.", spectral_norm);
}

}  // namespace oarlock::paddle
