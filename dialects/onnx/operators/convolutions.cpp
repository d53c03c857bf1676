// Convolutions.
#include <algorithm>
#include "lowering/window.hpp"

namespace oarlock::onnx {
namespace {

// From [C_in, C_out / groups, kernel...] to [C_out, kernel..., C_in / groups].
Value transposed_filter(Value filter, int64_t groups) {
  if (groups == 1) return move_axis(filter, 0, -1);
  require(groups > 0, "group cannot be ", groups);
  const int64_t rank = rank_of(filter);
  const Value depth = size(filter, 0) / groups;
  const Value grouped = reshape(filter, shape({groups, depth, sizes(filter, 1, rank)}));
  return reshape(move_axis(grouped, 1, -1),
                 shape({size(filter, 1) * groups, sizes(filter, 2, rank), depth}));
}

Value conv_transpose(Node node) {
  const Value x = node[0];
  Window window(node, x, kernel_of(node[1]));
  Dims extra = per_axis(node, "output_padding", window.axes(), 0);
  const std::string_view mode = node.string_attr("auto_pad");
  const Ints wanted = node.ints_attr("output_shape");
  require(wanted.empty() || wanted.size() == window.axes() || wanted.size() == x.rank(),
          "output_shape ", wanted, " does not fit ", x.type());
  for (size_t axis = 0; axis < window.axes(); ++axis) {
    if (wanted.empty() && !mode.starts_with("SAME")) break;
    int64_t total = extra[axis] + window.extent(axis) - window.strides[axis];
    if (!wanted.empty()) {
      const int64_t length = fixed_dim(x, axis + 2, "with output_shape, the image's size");
      const int64_t output = wanted.last(window.axes())[axis];
      require(output >= 0 && output <= INT32_MAX && length <= INT32_MAX, "output_shape cannot be ",
              wanted);
      total += window.strides[axis] * length - output;
    }
    window.split_padding(axis, std::max<int64_t>(total, 0), mode == "SAME_UPPER");
    extra[axis] += std::max<int64_t>(-total, 0);
  }
  const int64_t groups = node.int_attr("group");
  Attrs attrs = window.attrs();
  attrs.push_back({"groups", groups});
  attrs.push_back({"output_padding", extra});
  return channels_first(emit(
      "conv_transpose", {channels_last(x), transposed_filter(node[1], groups), node[2]}, attrs));
}

Values causal_conv(Node node) {
  const Value x = node[0], filter = node[1];
  const int64_t dilation = node.int_attr("dilation");
  require(x.rank() == 3 && filter.rank() == 3, "the input and the weight must have rank 3");
  require(dilation > 0 && dilation <= INT32_MAX, "dilation cannot be ", dilation);
  const int64_t history = (kernel_of(filter)[0] - 1) * dilation;
  const Value joined = node[3] ? concat({node[3], x}, 2) : pad_axis(x, 2, history, 0);
  // One more cell lets the window fit when the input is empty.
  const Value longer = emit(
      "conv", {channels_last(widened(joined)), channels_last(widened(filter)), widened(node[2])},
      {{"strides", Dims{1}},
       {"dilations", Dims{dilation}},
       {"pads", Dims{0, 1}},
       {"groups", fixed_dim(filter, 0, "the number of channels")}});
  Value y = channels_first(slice(longer, 1, 0, -1));
  if (node.string_attr("activation") != "none") y = apply("silu", y);
  return {cast(y, x.dtype()), slice(joined, 2, size(x, 2), INT64_MAX)};
}

}  // namespace

void add_convolutions(Operators& ops) {
  ops.add("Conv", cat("X, W, B?; group: int = 1, ", kWindowAttrs),
          [](Node node) { return convolve(node, node[0], node[1], node[2]); });
  ops.add("ConvTranspose",
          cat("X, W, B?; group: int = 1, output_padding: ints = [], output_shape: ints = [], ",
              kWindowAttrs),
          conv_transpose);
  ops.add(
      "CausalConvWithState",
      "input, weight, bias?, past_state?; activation: none|silu|swish = none, dilation: int = 1",
      causal_conv);
}

}  // namespace oarlock::onnx
