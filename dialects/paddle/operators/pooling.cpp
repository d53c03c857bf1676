#include <algorithm>

#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// A mean that counts padding ends its windows, in Paddle, as if the padding at the end of each axis
// were that at the start.
Value recount_padding(Value y, Value x, const Dims& kernel, const Window& window) {
  const int64_t axes = std::ssize(kernel);
  for (int64_t axis = 0; axis < axes; ++axis) {
    if (!window.same && window.pads[axis] == window.pads[axes + axis]) continue;
    const Size input = dim(x, 1 + axis), output = dim(y, 1 + axis), stride = window.strides[axis];
    const Size total = larger((output - 1) * stride + kernel[axis] - input, 0);
    const Size before = window.same ? total / 2 : window.pads[axis];
    const Size after = window.same ? total - before : window.pads[axes + axis];
    const Value start = iota(output) * stride - before;
    const auto count = [&](const Size& padding) {
      return cast(minimum(input + padding - start, kernel[axis]), y.dtype());
    };
    y = y * along_axis(count(after) / count(before), 1 + axis, rank_of(y));
  }
  return y;
}

// On a channels-last image.
Value pool_windows(Op op, Value x, const Sizes& kernel, std::string_view kind) {
  const int64_t axes = rank_of(x) - 2;
  const bool adaptive = op.bool_attr("adaptive");
  bool global = adaptive;
  for (const Size& size : kernel) global = global && size.is(1);
  if (global || op.bool_attr("global_pooling"))
    return reduce(x, kind, axis_range(1, axes + 1), true);
  require(std::ssize(kernel) == axes, "kernel_size must have ", axes, " elements");
  if (adaptive) return emit("adaptive_pool", {x, pack(kernel)}, {{"kind", kind}});

  const bool count_padding = kind == "mean" && !op.bool_attr("exclusive");
  const Dims sizes = fixed_ints(pack(kernel), "kernel_size");
  const Window window(op, axes);
  const Value y = emit("pool", {x},
                       window.attrs({{"kind", kind},
                                     {"kernel", sizes},
                                     {"ceil", op.attr("ceil_mode")},
                                     {"count_padding", count_padding}}));
  return count_padding ? recount_padding(y, x, sizes, window) : y;
}

Value pool(Op op, int64_t axes, const Sizes& kernel) {
  const std::string_view kind = op.string_attr("pooling_type") == "max" ? "max" : "mean";
  const Value x = to_channels_last(op, op.operand(0), axes);
  return from_channels_last(op, pool_windows(op, x, kernel, kind));
}

Sizes kernel_attr(Op op) {
  const Dims kernel = op.ints_attr("kernel_size");
  return {kernel.begin(), kernel.end()};
}

Value lp_pool2d(Op op) {
  if (op.bool_attr("adaptive") || op.bool_attr("global_pooling")) {
    unsupported("adaptive and global windows are not supported");
  }
  const double order = op.float_attr("norm_type");
  Window window(op, 2);
  // Padding in place of `ceil` keeps every window whole, so that its mean gives its sum.
  for (size_t axis = 0; axis < 2 && op.bool_attr("ceil_mode"); ++axis) {
    window.pads[2 + axis] = (Size(window.pads[2 + axis]) + window.strides[axis] - 1).number();
  }
  const Value x = to_channels_last(op, op.operand(0), 2);
  const Attrs attrs =
      window.attrs({{"kind", "mean"}, {"kernel", op.attr("kernel_size")}, {"count_padding", true}});
  const Value sum = emit("pool", {power(x, order)}, attrs) * product(kernel_attr(op));
  return from_channels_last(op, power(sum, 1 / order));
}

Results max_pool_with_index(Op op, int64_t axes) {
  const Value x = op.operand(0);
  require_rank(x, axes + 2, "x");
  const Value y = move_axis(pool_windows(op, move_axis(x, 1, -1), kernel_attr(op), "max"), -1, 1);
  Attrs window{{"adaptive", true}};
  if (!op.bool_attr("adaptive") && !op.bool_attr("global_pooling")) {
    const Window given(op, axes);
    window = {{"kernel", op.attr("kernel_size")}, {"strides", given.strides}, {"pads", given.pads}};
  }
  return {y, builder()("paddle.max_pool_indices", {x, y}, window)};
}

// [windows, cells]: the positions in each window of an axis. A short window repeats its last cell.
// The bounds are rounded in float32, as Paddle's are.
Value fractional_windows(const Size& input, int64_t output, int64_t kernel, double random_u) {
  const auto real = [](const Size& size) { return Term(size).as(DType::kF32); };
  const Value step =
      real(input - kernel) / real(kernel > 0 ? std::max<int64_t>(output - 1, 1) : output);
  Value u = Term(random_u).as(DType::kF32);
  if (kernel == 0) {
    const Size base = input / output;
    u = u * minimum(real(base + 2) / step - 1, real(input + 1 - base) / step - real(output - 1));
  }
  const auto edge = [&](Value index) {
    return unsqueeze(cast((index + u) * step, DType::kI64) - cast(u * step, DType::kI64), {1});
  };
  const Value index = iota(output, DType::kF32), start = edge(index);
  const Value end = minimum(kernel > 0 ? start + kernel : edge(index + 1), input);
  return minimum(maximum(start, 0) + iota(kernel > 0 ? Size(kernel) : input / output + 2), end - 1);
}

// Pools one axis at a time. Starting with the last finds each window's first maximum.
Results fractional_max_pool(Op op, int64_t axes) {
  Value y = op.operand(0);
  require_rank(y, axes + 2, "x");
  const Dims output = ints_attr(op, "output_size", axes),
             kernel = ints_attr(op, "kernel_size", axes);
  const double random_u = op.float_attr("random_u");
  if (random_u == 0) unsupported("without `random_u` the windows are random");
  Value mask = broadcast_like(reshape(iota(product(dims(y, 2)), DType::kI32), dims(y, 2)), y);
  for (int64_t i = axes - 1; i >= 0; --i) {
    require(output[i] > 0 && kernel[i] >= 0, "cannot make ", output[i], " windows of size ",
            kernel[i]);
    const int64_t axis = 2 + i;
    const Value windows = fractional_windows(dim(y, axis), output[i], kernel[i], random_u);
    const Value cells = gather(y, windows, axis), best = arg_reduce(cells, "max", axis + 1, true);
    mask = squeeze(gather_elements(gather(mask, windows, axis), best, axis + 1), {axis + 1});
    y = reduce(cells, "max", {axis + 1});
  }
  return {y, mask};
}

Value unpool(Op op, int64_t axes, std::string_view paddings, Sizes size) {
  const Value x = op.operand(0);
  require_rank(x, axes + 2, "x");
  if (is_channels_last(op)) unsupported("channels must come first");
  if (size.empty() || size[0].is(0)) {
    const Dims kernel = ints_attr(op, "ksize", axes), strides = ints_attr(op, "strides", axes);
    const Dims pads = ints_attr(op, paddings, axes);
    size.clear();
    for (int64_t i = 0; i < axes; ++i) {
      size.push_back((dim(x, 2 + i) - 1) * strides[i] - Size(pads[i]) * 2 + kernel[i]);
    }
  }
  const Value zeros = filled(x.dtype(), {dim(x, 0), dim(x, 1), product(size)}, 0);
  const Value indices = merge_axes(op.operand(1), 2, axes + 2);
  const Value y =
      emit("scatter_elements", {zeros, indices, merge_axes(x, 2, axes + 2)}, {{"axis", 2}});
  return split_axis(y, 2, size);
}

std::string window_signature(int64_t axes) {
  return cat("strides: ints = ", axes == 2 ? "[1, 1]" : "[1, 1, 1]",
             ", paddings: ints = ", axes == 2 ? "[0, 0]" : "[0, 0, 0]",
             ", ceil_mode: bool = false, global_pooling: bool = false, adaptive: bool = false");
}

std::string pool_signature(int64_t axes, std::string_view kinds) {
  return cat(window_signature(axes), ", exclusive: bool = true, pooling_type: ", kinds,
             R"(, padding_algorithm: EXPLICIT|SAME|VALID = "EXPLICIT", data_format: string = )",
             axes == 2 ? R"("NCHW")" : R"("NCDHW")");
}

}  // namespace

void add_pooling(Operators& ops) {
  ops.add("pool2d", "x, kernel_size; " + pool_signature(2, "max|avg"),
          "The maximum or mean of each window of an image.",
          [](Op op) { return pool(op, 2, sizes_of(op.operand(1))); });
  ops.add("pool3d", "x; kernel_size: ints, " + pool_signature(3, "max|avg"),
          "The maximum or mean of each window of a volume.",
          [](Op op) { return pool(op, 3, kernel_attr(op)); });
  ops.add("lp_pool2d", "x; kernel_size: ints, norm_type: float, " + pool_signature(2, "string"),
          "The p-norm of each window. Not adaptive or global.", lp_pool2d);
  for (const int64_t axes : {2, 3}) {
    ops.add(cat("max_pool", axes, "d_with_index"),
            cat("x; kernel_size: ints, ", window_signature(axes), " -> out, mask"),
            "The maximum of each window, and where it is.",
            [axes](Op op) { return max_pool_with_index(op, axes); });
    ops.add(cat("fractional_max_pool", axes, "d"),
            cat("x; output_size: ints, kernel_size: ints = ", axes == 2 ? "[0, 0]" : "[0, 0, 0]",
                ", random_u: float = 0, return_mask: bool = true -> out, mask"),
            "The same for uneven windows, which `random_u` must fix.",
            [axes](Op op) { return fractional_max_pool(op, axes); });
  }
  ops.add("unpool",
          "x, indices, output_size; ksize: ints, strides: ints, padding: ints, "
          R"(data_format: string = "NCHW")",
          "Puts maxima back in an image of zeros.",
          [](Op op) { return unpool(op, 2, "padding", sizes_of(op.operand(2))); });
  ops.add("unpool3d",
          "x, indices; ksize: ints, strides: ints = [1, 1, 1], paddings: ints = [0, 0, 0], "
          R"(output_size: ints = [0, 0, 0], data_format: string = "NCDHW")",
          "Puts maxima back in a volume of zeros.", [](Op op) {
            const Dims size = op.ints_attr("output_size");
            return unpool(op, 3, "paddings", {size.begin(), size.end()});
          });
}

}  // namespace oarlock::paddle
