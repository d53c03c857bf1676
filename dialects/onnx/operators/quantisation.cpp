// Quantised operators. Their sums are exact, on the kernels for integers and f64.
#include "lowering/formulas.hpp"
#include "lowering/window.hpp"

namespace oarlock::onnx {
namespace {

Value along(Value parameter, int64_t trailing_axes) {
  if (element_count(parameter.dims()) == 1) return as_scalar(parameter);
  return parameter.rank() == 1 ? with_trailing_axes(parameter, trailing_axes) : parameter;
}

// A scale or a zero point for the whole tensor, for an axis or for blocks, so that it broadcasts.
Value spread(Node node, Value parameter) {
  const int64_t block = node.int_attr("block_size");
  require(block >= 0, "block_size cannot be ", block);
  if (element_count(parameter.dims()) == 1) return as_scalar(parameter);
  const int64_t axis = node.axis();
  if (block == 0) return along(parameter, rank_of(node[0]) - 1 - axis);
  return gather(parameter, iota(size(node[0], axis)) / block, axis);
}

// The cast saturates.
Value quantised(Value steps, Value zero_point, DType dtype) {
  require(is_integer(dtype), "cannot quantise to ", dtype);
  const Value whole = widened(apply("round", steps));
  return cast(zero_point ? whole + cast(zero_point, whole.dtype()) : whole, dtype);
}

Value centred(Value x, Value zero_point, int64_t trailing_axes, DType dtype) {
  return zero_point ? cast(x, dtype) - cast(along(zero_point, trailing_axes), dtype)
                    : cast(x, dtype);
}

DType dtype_or(Node node, const char* attribute, DType fallback) {
  return node.int_attr(attribute) != 0 ? node.dtype_attr(attribute) : fallback;
}

bool target_keeps_quantisation(Node node) {
  return node[1].dtype() == DType::kF32 && builder().target_has(OAR_TARGET_KEEPS_QUANTISATION);
}

Values spread_operands(Node node) {
  return {node[0], spread(node, node[1]), node[2] ? spread(node, node[2]) : Value()};
}

Value quantize(Node node) {
  const DType scale_dtype = is_float(node[1].dtype()) ? node[1].dtype() : DType::kF64;
  const DType precision = dtype_or(node, "precision", scale_dtype);
  const DType to = node[2] ? node[2].dtype() : dtype_or(node, "output_dtype", DType::kU8);
  const Values operands = spread_operands(node);
  if (target_keeps_quantisation(node) && precision == DType::kF32 && is_integer(to) &&
      size_of(to) <= 2) {
    const int64_t count = int64_t{1} << to_abi(to).bits;
    const int64_t lowest = to_abi(to).code == OAR_INT ? -count / 2 : 0;
    return builder()(
        "quant.quantize", {cast(node[0], precision), operands[1], operands[2]},
        {{"min", lowest}, {"max", lowest + count - 1}, {"to", builder().tensor_type(to)}});
  }
  return quantised(cast(node[0], precision) / cast(operands[1], precision), operands[2], to);
}

Value dequantize(Node node) {
  const Values operands = spread_operands(node);
  const DType to = dtype_or(node, "output_dtype", node[1].dtype());
  if (target_keeps_quantisation(node)) return cast(builder()("quant.dequantize", operands), to);
  return cast(centred(node[0], operands[2], 0, DType::kF32) * cast(operands[1], DType::kF32), to);
}

Values dynamic_quantize(Node node) {
  const Value x = node[0];
  const Dims all = sequence(0, rank_of(x));
  const Value low = minimum(reduce(x, "min", all), 0), high = maximum(reduce(x, "max", all), 0);
  const Value scale = select(equals(high, low), 1, (high - low) / 255);
  const Value zero_point = quantised(-low / scale, {}, DType::kU8);
  return {quantised(x / scale, zero_point, DType::kU8), scale, zero_point};
}

Value integer_product(Value a, Value a_zero, Value b, Value b_zero) {
  return numpy_matmul(centred(a, a_zero, 1, DType::kI32), centred(b, b_zero, 0, DType::kI32));
}

// f64 holds the sums exactly.
Value integer_convolution(Node node, Value x, Value x_zero, Value w, Value w_zero, Value bias) {
  return convolve(node, centred(x, x_zero, rank_of(x) - 2, DType::kF64),
                  centred(w, w_zero, rank_of(w) - 1, DType::kF64),
                  bias ? cast(bias, DType::kF64) : bias);
}

Value requantised(Node node, Value sums, Value a_scale, Value b_scale) {
  const Value factor = cast(a_scale * b_scale / along(node[6], 1), DType::kF64);
  return quantised(cast(sums, DType::kF64) * factor, along(node[7], 1), node[7].dtype());
}

Value linear_matmul(Node node) {
  return requantised(node, integer_product(node[0], node[2], node[3], node[5]), along(node[1], 1),
                     along(node[4], 0));
}

Value linear_conv(Node node) {
  return requantised(node, integer_convolution(node, node[0], node[2], node[3], node[5], node[8]),
                     as_scalar(node[1]), along(node[4], rank_of(node[0]) - 2));
}

}  // namespace

void add_quantisation(Operators& ops) {
  const std::string linear =
      "x, scale, zero_point?; axis: int = 1, block_size: int = 0, output_dtype: int = 0";
  const std::string pair =
      "a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point";
  const std::string window = cat("; group: int = 1, ", kWindowAttrs);
  ops.add("QuantizeLinear", linear + ", precision: int = 0, saturate?: int", quantize);
  ops.add("DequantizeLinear", linear, dequantize);
  ops.add("DynamicQuantizeLinear", "x", dynamic_quantize);
  ops.add("MatMulInteger", "A, B, a_zero_point?, b_zero_point?",
          [](Node node) { return integer_product(node[0], node[2], node[1], node[3]); });
  ops.add("ConvInteger", "x, w, x_zero_point?, w_zero_point?" + window, [](Node node) {
    return cast(integer_convolution(node, node[0], node[2], node[1], node[3], {}), DType::kI32);
  });
  ops.add("QLinearMatMul", pair, linear_matmul);
  ops.add("QLinearConv", pair + ", B?" + window, linear_conv);
}

}  // namespace oarlock::onnx
