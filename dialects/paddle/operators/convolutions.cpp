#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value conv(Op op, int64_t axes) {
  require_rank(op.operand(1), axes + 2, "the filter");
  const Value x = to_channels_last(op, op.operand(0), axes);
  const Value filter = move_axis(op.operand(1), 1, -1);
  const Attrs attrs = Window(op, axes).attrs({{"groups", op.attr("groups")}});
  return from_channels_last(op, emit("conv", {x, filter, op.operand(2)}, attrs));
}

// From [in, out / groups, kernel...] to [out, kernel..., in / groups].
Value transposed_filter(Value filter, int64_t groups) {
  if (groups == 1) return move_axis(filter, 0, -1);
  const Value grouped = split_axis(filter, 0, {groups, dim(filter, 0) / groups});
  return merge_axes(move_axis(grouped, 1, -1), 0, 2);
}

Value conv_transpose(Op op, int64_t axes, const Sizes& output_size) {
  const Value x = to_channels_last(op, op.operand(0), axes), filter = op.operand(1);
  require_rank(filter, axes + 2, "the filter");
  require(output_size.empty() || std::ssize(output_size) == axes, "output_size must have ", axes,
          " elements");
  const int64_t groups = positive_attr(op, "groups");
  Window window(op, axes);
  const bool same = std::exchange(window.same, false);
  Dims extra = Dims::filled(axes, 0);
  if (!output_size.empty()) {
    for (int64_t axis = 0; axis < axes; ++axis)
      extra[axis] = (Size(window.strides[axis]) - 1).number();
  } else if (!op.ints_attr("output_padding").empty()) {
    extra = ints_attr(op, "output_padding", axes);
  }
  Value y = emit("conv_transpose", {x, transposed_filter(filter, groups)},
                 window.attrs({{"groups", groups}, {"output_padding", extra}}));

  for (int64_t axis = 0; axis < axes; ++axis) {
    if (same) {
      // Paddle crops what a forward convolution of the input would pad.
      const Size input = dim(x, axis + 1), stride = window.strides[axis];
      const Size crop = larger((input - 1) / stride * stride + dim(filter, axis + 2) - input, 0);
      y = pad_axis(y, axis + 1, Size(0) - crop / 2, crop / 2 - crop);
    }
    if (!output_size.empty()) y = slice(y, axis + 1, 0, output_size[axis]);
  }
  return from_channels_last(op, y);
}

// Makes each of `parts` equal pieces of the channels an image of its own.
Value split_into_images(Value x, const Size& parts) {
  const Value pixels = move_axis(x, 1, -1);
  if (parts.is(1)) return pixels;
  return merge_axes(move_axis(split_axis(pixels, 3, {parts, dim(x, 1) / parts}), 3, 1), 0, 2);
}

// Lays the samples of each window's taps side by side, which leaves a pointwise convolution.
Value deformable_conv(Op op) {
  const Value x = op.operand(0), offset = op.operand(1), filter = op.operand(2);
  for (const Value operand : {x, offset, filter}) require_rank(operand, 4, "each operand");
  const Window window(op, 2);
  const Size batch = dim(x, 0), height = dim(offset, 2), width = dim(offset, 3);
  const Size fields = positive_attr(op, "deformable_groups"), groups = positive_attr(op, "groups");
  const Size taps = dim(filter, 2) * dim(filter, 3), channels = dim(filter, 1) * groups;
  const Size images = batch * fields, pixels = height * width;

  const Value shifts = reshape(split_into_images(offset, fields),
                               {images, height, width, dim(filter, 2), dim(filter, 3), 2});
  const auto coordinate = [&](int64_t axis) {
    const Value moved = pick(shifts, 5, axis);
    const Value fixed = positions(moved, 3 + axis) * window.dilations[axis] +
                        positions(moved, 1 + axis) * window.strides[axis] - window.pads[axis];
    const Value position = reshape(moved + fixed, {images, pixels, taps});
    return (position * 2 + 1) / dim(x, 2 + axis) - 1;
  };
  Value samples =
      emit("grid_sample", {split_into_images(x, fields), stack({coordinate(1), coordinate(0)}, -1)},
           {{"kind", "linear"}, {"padding", "zeros"}, {"align_corners", false}});
  if (const Value mask = op.operand(3)) {
    require_rank(mask, 4, "the mask");
    samples = samples * reshape(split_into_images(mask, fields), {images, pixels, taps, 1});
  }
  if (!fields.is(1)) {
    samples = move_axis(reshape(samples, {batch, fields, pixels, taps, channels / fields}), 1, 3);
  }
  if (!groups.is(1)) {
    samples = move_axis(reshape(samples, {batch, pixels, taps, groups, dim(filter, 1)}), 3, 2);
  }
  const Value columns = reshape(samples, {batch, height, width, taps * channels});
  const Value flat_filter =
      reshape(move_axis(filter, 1, -1), {dim(filter, 0), 1, 1, taps * dim(filter, 1)});
  const Attrs pointwise{{"strides", Dims{1, 1}},
                        {"dilations", Dims{1, 1}},
                        {"pads", Dims{0, 0, 0, 0}},
                        {"groups", op.attr("groups")}};
  return move_axis(emit("conv", {columns, flat_filter}, pointwise), -1, 1);
}

std::string window_signature(int64_t axes) {
  const bool flat = axes == 2;
  const char* ones = flat ? "[1, 1]" : "[1, 1, 1]";
  return cat("strides: ints = ", ones, ", paddings: ints = ", flat ? "[0, 0]" : "[0, 0, 0]",
             R"(, padding_algorithm: EXPLICIT|SAME|VALID = "EXPLICIT", dilations: ints = )", ones,
             ", groups: int = 1, data_format: string = ", flat ? R"("NCHW")" : R"("NCDHW")");
}

}  // namespace

void add_convolutions(Operators& ops) {
  const std::string flat = window_signature(2), deep = window_signature(3);
  for (const char* prefix : {"", "depthwise_"}) {
    ops.add(cat(prefix, "conv2d"), "input, filter; " + flat, "Convolves images.",
            [](Op op) { return conv(op, 2); });
    ops.add(cat(prefix, "conv2d_transpose"),
            "x, filter, output_size?; output_padding: ints = [], " + flat,
            "The transposed convolution of images.", [](Op op) {
              return conv_transpose(op, 2, op.operand(2) ? sizes_of(op.operand(2)) : Sizes());
            });
  }
  for (const int64_t axes : {2, 3}) {
    ops.add(cat("depthwise_conv", axes, "d_bias"),
            "input, filter, bias?; " + window_signature(axes), "Convolves each channel by itself.",
            [axes](Op op) { return conv(op, axes); });
  }
  ops.add("conv3d", "input, filter; " + deep, "Convolves volumes.",
          [](Op op) { return conv(op, 3); });
  ops.add("conv3d_transpose",
          "x, filter; output_padding: ints = [], output_size: ints = [], " + deep,
          "The transposed convolution of volumes.", [](Op op) {
            const Ints size = op.ints_attr("output_size");
            return conv_transpose(op, 3, {size.begin(), size.end()});
          });
  ops.add("deformable_conv",
          "x, offset, filter, mask?; strides: ints = [1, 1], paddings: ints = [0, 0], "
          "dilations: ints = [1, 1], deformable_groups: int = 1, groups: int = 1, "
          "im2col_step: int = 64",
          "Convolves with taps that `offset` moves and `mask` weighs.", deformable_conv);
}

}  // namespace oarlock::paddle
