// PaddleSlim's simulated quantisation. A scale is the largest magnitude, and steps stay floats.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

int64_t highest_step(int64_t bits) {
  require(bits >= 1 && bits <= 32, "cannot quantise to ", bits, " bits");
  return (int64_t{1} << (bits - 1)) - 1;
}

bool target_keeps_quantisation(Value scale) {
  return scale.dtype() == DType::kF32 && builder().target_has(OAR_TARGET_KEEPS_QUANTISATION);
}

// The order of the products is Paddle's, since it decides which way a tie falls.
Value quantise(Op op, Value x, Value scale, int64_t highest) {
  const Value largest = select(less_equal(scale, 1e-30), scale + 1e-6, scale);
  const bool ties_to_even = op.int_attr("round_type") == 0;
  if (x.dtype() == scale.dtype() && target_keeps_quantisation(scale)) {
    return builder()("quant.quantize", {x, largest / highest},
                     {{"min", ties_to_even ? -highest - 1 : -highest},
                      {"max", highest},
                      {"to", builder().tensor_type(x.dtype())},
                      {"ties", ties_to_even ? "even" : "away"}});
  }
  const Value factor = highest * (1 / largest);
  const double top = static_cast<double>(highest);
  if (ties_to_even) {
    return emit("clamp", {apply("round", x * factor)}, {{"min", -top - 1}, {"max", top}});
  }
  return round_ties_away(emit("clamp", {x * factor}, {{"min", -top}, {"max", top}}));
}

Value dequantise(Value steps, Value scale, const Term& highest) {
  if (!target_keeps_quantisation(scale)) return steps * scale / highest;
  return builder()("quant.dequantize", {steps, scale / highest});
}

// Operators named `quantize_dequantize` go back to the scale of `x`.
Value simulate(Op op, Value scale) {
  const int64_t highest = highest_step(op.int_attr("bit_length"));
  const Value steps = quantise(op, op.operand(0), scale, highest);
  return op.name().find("dequantize") == std::string_view::npos ? steps
                                                                : dequantise(steps, scale, highest);
}

Results by_largest(Op op) {
  const Value scale = reduce_all(apply("abs", op.operand(0)), "max");
  return {simulate(op, scale), flatten(scale)};
}

Results by_largest_of_channel(Op op) {
  const Value x = op.operand(0);
  Dims others = axis_range(0, rank_of(x));
  others.erase(resolve_axis(op.int_attr("quant_axis"), x.rank()));
  const Value scale = reduce(apply("abs", x), "max", others, true);
  return {simulate(op, scale), flatten(scale)};
}

void require_inference(Op op) {
  if (!op.bool_attr("is_test")) unsupported("the model was exported in training mode");
}

Results by_stored_scale(Op op) {
  require_inference(op);
  return {simulate(op, scalar_of(op.operand(1), op.operand(0).dtype())), op.operand(1)};
}

Value linear_scale(Op op) {
  const int64_t axis = op.int_attr("quant_axis");
  const Value scale = op.operand(1);
  return axis < 0 ? scalar_of(scale, scale.dtype())
                  : along_axis(scale, axis, rank_of(op.operand(0)));
}

int64_t linear_highest(Op op) {
  if (op.int_attr("qmin") >= 0 || op.int_attr("round_type") > 1) {
    unsupported("only signed integer steps are supported");
  }
  return positive_attr(op, "qmax");
}

Results quantize_linear(Op op) {
  if (op.bool_attr("only_observer")) return op.operand(0);
  require_inference(op);
  return quantise(op, op.operand(0), linear_scale(op), linear_highest(op));
}

Results dequantize_linear(Op op) {
  if (op.bool_attr("only_observer")) return cast(op.operand(0), op.operand(1).dtype());
  return dequantise(op.operand(0), linear_scale(op), linear_highest(op));
}

Value dequantize_channels(Op op) {
  const Value x = op.operand(0);
  const Values scales = elements(op.operand(1));
  require(scales.size() == 1 || scales.size() == 2, "there must be one or two scales");
  const Dims bits = ints_attr(op, "quant_bits", scales.size());
  if (scales.size() == 1) {
    return dequantise(x, along_axis(scales[0], op.int_attr("quant_axis"), rank_of(x)),
                      highest_step(bits[0]));
  }
  // `x` is a layer's output: its weight had a scale for each channel, and its input had one.
  const int64_t axis = op.int_attr("x_num_col_dims") > 1 ? op.int_attr("x_num_col_dims") : 1;
  return dequantise(x, along_axis(scales[0], axis, rank_of(x)) * scalar_of(scales[1], x.dtype()),
                    highest_step(bits[0]) * highest_step(bits[1]));
}

}  // namespace

void add_quantisation(Operators& ops) {
  constexpr std::string_view kGrid = "bit_length: int = 8, round_type: int = 1";
  constexpr std::string_view kTest = ", is_test: bool = false";
  for (const std::string_view kind : {"quantize", "quantize_dequantize"}) {
    const bool returns = kind != "quantize";
    const std::string_view doc = returns ? "Rounds to steps and scales back" : "Rounds to steps";
    ops.add(cat("fake_", kind, "_abs_max"), cat("x; ", kGrid, " -> out, out_scale"),
            cat(doc, ", by the largest magnitude."), by_largest);
    ops.add(cat("fake_channel_wise_", kind, "_abs_max"),
            cat("x; ", kGrid, ", quant_axis: int = 0", returns ? "" : kTest, " -> out, out_scale"),
            cat(doc, ", by each channel's largest magnitude."), by_largest_of_channel);
    ops.add(cat("fake_", kind, "_moving_average_abs_max"),
            cat("x, in_scale, in_accum?, in_state?; moving_rate: float = 0.9, ", kGrid, kTest,
                " -> out, out_scale, out_state, out_accum"),
            cat(doc, ", by a stored scale."), by_stored_scale);
  }
  ops.add("fake_quantize_range_abs_max",
          cat("x, in_scale, iter?; window_size: int = 10000, ", kGrid, kTest,
              " -> out, out_scale, out_scales"),
          "Rounds to steps, by a stored scale.", by_stored_scale);
  ops.add("moving_average_abs_max_scale",
          cat("x, in_accum?, in_state?; moving_rate: float = 0.9", kTest,
              " -> out, out_scale, out_state, out_accum"),
          "`x` itself.", [](Op op) { return op.operand(0); });
  for (const char* name : {"fake_dequantize_max_abs", "dequantize_abs_max"}) {
    ops.add(name, "x, scale; max_range: float", "`x * scale / max_range`.", [](Op op) {
      const Value scale = op.operand(1);
      return dequantise(op.operand(0), scalar_of(scale, scale.dtype()), op.float_attr("max_range"));
    });
  }
  ops.add("fake_channel_wise_dequantize_max_abs",
          "x, scales; quant_bits: ints = [8], quant_axis: int = 0, x_num_col_dims: int = 1",
          "Scales steps back, for each channel.", dequantize_channels);
  constexpr std::string_view kLinear =
      "x, scale, zero_point?, in_accum?, in_state?; quant_axis: int = 0, bit_length: int = 8, "
      "qmin: int = -128, qmax: int = 127, round_type: int = 0, is_test: bool = true, "
      "only_observer: bool = false -> y, out_state, out_accum, out_scale";
  ops.add("quantize_linear", kLinear, "`round(x / scale * qmax)`. Paddle ignores `zero_point`.",
          quantize_linear);
  ops.add("dequantize_linear", kLinear, "`x * scale / qmax`.", dequantize_linear);
}

}  // namespace oarlock::paddle
