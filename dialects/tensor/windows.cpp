// Operators that slide a window over an image.
#include "checks.hpp"
#include "gradients/rules.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

// Keeps the arithmetic of every backend's kernels far from overflow.
constexpr int64_t kLargestEntry = INT32_MAX;

Ints window_attr(Op op, const char* name, size_t length, int64_t lowest) {
  const Ints values = op.ints_attr(name);
  require(values.size() == length, name, " must have ", length, " entries, but is ", values);
  for (const int64_t value : values) {
    require(value >= lowest && value <= kLargestEntry, name, " must lie between ", lowest, " and ",
            kLargestEntry, ", but is ", values);
  }
  return values;
}

struct Window {
  Window(Op op, Ints kernel)
      : kernel(kernel),
        strides(window_attr(op, "strides", kernel.size(), 1)),
        dilations(window_attr(op, "dilations", kernel.size(), 1)),
        same(op.bool_attr("same")),
        pads(same ? Ints() : window_attr(op, "pads", 2 * kernel.size(), 0)) {
    for (const int64_t taps : kernel) {
      require(taps != 0, "the kernel ", AsShape{kernel}, " has no taps");
      require(taps <= kLargestEntry, "the kernel ", AsShape{kernel}, " is too large");
    }
  }

  int64_t padding(size_t axis) const { return pads[axis] + pads[axis + kernel.size()]; }
  int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  // The batch of x, and then `size(axis, input)` for each spatial axis that can be known.
  template <class Size>
  Dims leading_dims(Tensor x, Size size) const {
    Dims dims{x.dim(0)};
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t input = x.dims()[axis + 1];
      const bool known = input != kUnknownDim && kernel[axis] != kUnknownDim;
      dims.push_back(known ? size(axis, input) : kUnknownDim);
    }
    return dims;
  }

  // With `may_overhang`, a window longer than the padded input by less than a stride still fits.
  Dims slide_over(Tensor x, bool ceil, bool may_overhang) const {
    return leading_dims(x, [&](size_t axis, int64_t input) {
      const int64_t stride = strides[axis];
      if (same) return checked_add(input, stride - 1) / stride;
      const int64_t room =
          checked_add(input, padding(axis) + (ceil ? stride - 1 : 0)) - extent(axis);
      require(room >= 0 || (may_overhang && room > -stride), "the image ", x,
              " is too small: with its padding, axis ", axis + 1, " has ", input + padding(axis),
              " cells, and the window spans ", extent(axis));
      return room / stride + 1;
    });
  }

  Ints kernel;
  Ints strides;
  Ints dilations;
  bool same;
  Ints pads;
};

// Checks the operands of either convolution, and gives the window of its filter.
Window filter_window(const ShapeQuery& q) {
  const Tensor x = operand(q, 0, "the image", Accepts::kFloats);
  const size_t spatial = spatial_rank(x);
  const Tensor filter = operand_like(q, 1, "the filter", x);
  check_rank(filter, "the filter", x.rank(), x.rank());
  const int64_t groups = q.op().int_attr("groups");
  require(groups > 0 && (filter.dim(0) == kUnknownDim || filter.dim(0) % groups == 0),
          "the output channels of the filter ", filter, " do not divide into ", groups, " groups");
  const int64_t channels = mul_dims(filter.dim(-1), groups);
  require(may_equal(x.dim(-1), channels), "the image ", x, " has ", x.dim(-1),
          " channels, but the filter ", filter, " expects ", channels);
  check_operand(q, 2, "the bias", x, {filter.dim(0)});
  return {q.op(), filter.dims().subspan(1, spatial)};
}

void conv_rule(ShapeQuery& q) {
  const Window window = filter_window(q);
  Dims dims = window.slide_over(q.operand(0), /*ceil=*/false, /*may_overhang=*/false);
  dims.push_back(q.operand(1).dim(0));
  q.set_result(q.operand(0).dtype(), dims);
}

void conv_transpose_rule(ShapeQuery& q) {
  const Window window = filter_window(q);
  const Tensor x = q.operand(0);
  const Ints extra =
      window.same ? Ints() : window_attr(q.op(), "output_padding", window.kernel.size(), 0);
  Dims dims = window.leading_dims(x, [&](size_t axis, int64_t input) {
    if (window.same) return checked_mul(input, window.strides[axis]);
    const int64_t reach =
        checked_add(checked_mul(input - 1, window.strides[axis]), window.extent(axis));
    const int64_t output = checked_add(reach, extra[axis] - window.padding(axis));
    require(output >= 0, "the pads ", window.pads, " crop more than the image ", x,
            " gives on axis ", axis + 1);
    return output;
  });
  dims.push_back(q.operand(1).dim(0));
  q.set_result(x.dtype(), dims);
}

void conv_filter_gradient_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "the image", Accepts::kFloats);
  const Dims kernel = size_list(q, 2, "the kernel", spatial_rank(x));
  Dims outputs = Window(q.op(), kernel).slide_over(x, /*ceil=*/false, /*may_overhang=*/false);
  outputs.push_back(kUnknownDim);
  check_operand(q, 1, "the gradient", x, outputs);
  const int64_t groups = q.op().int_attr("groups");
  for (const Tensor image : {x, q.operand(1)}) {
    require(groups > 0 && (image.dim(-1) == kUnknownDim || image.dim(-1) % groups == 0),
            "the channels of ", image, " do not divide into ", groups, " groups");
  }
  Dims dims{q.operand(1).dim(-1)};
  dims.append(kernel);
  dims.push_back(x.dim(-1) == kUnknownDim ? kUnknownDim : x.dim(-1) / groups);
  q.set_result(x.dtype(), dims);
}

Dims pooled_dims(const ShapeQuery& q) {
  const Tensor x = operand(q, 0, "the image", Accepts::kFloats);
  const Window window(q.op(), window_attr(q.op(), "kernel", spatial_rank(x), 1));
  Dims dims = window.slide_over(x, q.op().bool_attr("ceil"), /*may_overhang=*/true);
  dims.push_back(x.dim(-1));
  return dims;
}

void pool_rule(ShapeQuery& q) {
  const Dims dims = pooled_dims(q);
  q.set_result(q.operand(0).dtype(), dims);
}

void pool_gradient_rule(ShapeQuery& q) {
  check_operand(q, 1, "the gradient", q.operand(0), pooled_dims(q));
  q.set_result(q.operand(0).dtype(), q.operand(0).dims());
}

void add_window_gradients(Registrar& registrar) {
  registrar.add_op(
      {.name = "tensor.conv_filter_gradient",
       .signature = "x, y_gradient, $kernel; strides: ints, dilations: ints, pads: ints, "
                    "same: bool = false, groups: int = 1",
       .doc = "The gradient of the filter of a conv of x, whose kernel has these sizes.",
       .shape_rule = conv_filter_gradient_rule,
       .lower = decompose_conv_filter_gradient,
       .samples = R"(
f32[2,7,8,3], f32[2,4,4,8], i64[2] = [3, 3] {strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1]}
f32[1,3,4,19], f32[1,3,4,17], i64[2] = [1, 1] {strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0]}
f32[2,4,5,19], f32[2,2,5,19], i64[2] = [3, 3] {strides = [2, 1], dilations = [1, 1], pads = [1, 1, 1, 1], groups = 19}
f32[1,8,7,6], f32[1,7,4,4], i64[2] = [3, 2] {strides = [1, 2], dilations = [2, 3], pads = [0, 2, 3, 1], groups = 2}
f32[1,7,8,2], f32[1,4,3,3], i64[2] = [4, 3] {strides = [2, 3], dilations = [1, 2], pads = [0, 0, 0, 0], same = true}
f32[2,9,4], f32[2,4,5], i64[1] = [3] {strides = [2], dilations = [1], pads = [1, 0]}
f32[1,4,5,4,2], f32[1,3,2,5,3], i64[3] = [2, 3, 2] {strides = [1, 2, 1], dilations = [2, 1, 1], pads = [1, 0, 1, 0, 1, 1]}
f32[0,4,4,2], f32[0,2,2,3], i64[2] = [3, 3] {strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0]})"});
  registrar.add_op(
      {.name = "tensor.pool_gradient",
       .signature =
           "x, y_gradient; kind: max|mean, kernel: ints, strides: ints, dilations: ints, "
           "pads: ints, same: bool = false, ceil: bool = false, count_padding: bool = false",
       .doc = "The gradient of the image of a pool. A window's first maximum or NaN takes all.",
       .shape_rule = pool_gradient_rule,
       .lower = decompose_pool_gradient,
       .samples = R"(
f32[2,5,6,19], f32[2,3,3,19] {kind = "max", kernel = [3, 3], strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1]}
f32[1,7,8,19], f32[1,4,4,19] {kind = "mean", kernel = [3, 2], strides = [2, 2], dilations = [1, 1], pads = [1, 0, 1, 1]}
f32[1,6,7,3], f32[1,4,2,3] {kind = "mean", kernel = [3, 3], strides = [2, 3], dilations = [1, 2], pads = [1, 1, 1, 0], ceil = true, count_padding = true}
f32[1,5,6,3], f32[1,5,2,3] {kind = "max", kernel = [2, 2], strides = [1, 4], dilations = [2, 1], pads = [0, 0, 0, 0], same = true}
f32[1,5,2], f32[1,3,2] {kind = "max", kernel = [1], strides = [3], dilations = [1], pads = [1, 0], ceil = true}
f32[1,5,2], f32[1,3,2] {kind = "mean", kernel = [1], strides = [3], dilations = [1], pads = [1, 0], ceil = true}
f32[1,2,6,1] = [1, 3, 1, nan, -inf, -inf, 3, 3, nan, 5, -inf, -inf], f32[1,1,3,1] {kind = "max", kernel = [2, 2], strides = [2, 2], dilations = [1, 1], pads = [0, 0, 0, 0]}
f32[1,4,5,4,2], f32[1,2,5,2,2] {kind = "max", kernel = [2, 3, 2], strides = [2, 1, 2], dilations = [1, 1, 1], pads = [0, 1, 0, 1, 1, 0]}
f32[0,4,4,2], f32[0,2,2,2] {kind = "max", kernel = [2, 2], strides = [2, 2], dilations = [1, 1], pads = [0, 0, 0, 0]})"});
}

}  // namespace

void add_windows(Registrar& registrar) {
  add_window_gradients(registrar);
  registrar.add_op(
      {.name = "tensor.conv",
       .signature = "x, filter, bias?; strides: ints, dilations: ints, pads: ints, "
                    "same: bool = false, groups: int = 1",
       .doc = "Correlates an image with a filter of [C_out, kernel..., C_in / groups].",
       .shape_rule = conv_rule,
       .gradient = rule(conv_gradient),
       .samples = R"(
f32[2,7,9,3], f32[8,3,3,3], f32[8] {strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1]}
f32[1,5,6,19], f32[17,1,1,19] {strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0]}
f32[1,6,7,19], f32[19,3,3,1], f32[19] {strides = [1, 1], dilations = [1, 1], pads = [1, 1, 1, 1], groups = 19}
f32[1,6,7,3], f32[6,5,5,1] {strides = [2, 1], dilations = [1, 1], pads = [2, 2, 2, 2], groups = 3}
f32[1,8,7,6], f32[4,3,2,3], f32[4] {strides = [1, 2], dilations = [2, 3], pads = [0, 2, 3, 1], groups = 2}
f32[1,7,8,2], f32[3,4,3,2] {strides = [2, 3], dilations = [1, 2], pads = [0, 0, 0, 0], same = true}
f32[1,2,2,2], f32[3,1,1,2], f32[3] {strides = [1, 1], dilations = [1, 1], pads = [2, 0, 0, 2]}
f32[2,9,4], f32[5,3,4] {strides = [2], dilations = [1], pads = [1, 0]}
f32[1,4,5,4,2], f32[3,2,3,2,2], f32[3] {strides = [1, 2, 1], dilations = [2, 1, 1], pads = [1, 0, 1, 0, 1, 1]}
f32[0,4,4,2], f32[3,3,3,2] {strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0]})"});
  registrar.add_op({.name = "tensor.conv_transpose",
                    .signature = "x, filter, bias?; strides: ints, dilations: ints, pads: ints, "
                                 "same: bool = false, output_padding: ints, groups: int = 1",
                    .doc = "Input i and tap k add to output i * stride + k * dilation - pad_start. "
                           "The filter is laid out as for conv.",
                    .shape_rule = conv_transpose_rule,
                    .gradient = rule(conv_transpose_gradient),
                    .samples = R"(
f32[2,4,5,19], f32[6,2,2,19], f32[6] {strides = [2, 2], dilations = [1, 1], pads = [0, 0, 0, 0], output_padding = [0, 0]}
f32[1,4,3,4], f32[6,3,3,2] {strides = [2, 3], dilations = [2, 1], pads = [1, 0, 2, 1], output_padding = [1, 2], groups = 2}
f32[1,3,3,5], f32[5,4,4,1], f32[5] {strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1], output_padding = [0, 0], groups = 5}
f32[1,3,4,2], f32[3,5,2,2] {strides = [2, 3], dilations = [1, 1], pads = [0, 0, 0, 0], output_padding = [0, 0], same = true}
f32[2,5,3], f32[2,3,3] {strides = [1], dilations = [2], pads = [1, 0], output_padding = [0]}
f32[1,2,3,2,2], f32[3,2,2,3,2] {strides = [2, 1, 2], dilations = [1, 1, 1], pads = [0, 0, 1, 0, 1, 1], output_padding = [1, 0, 0]}
f32[0,2,2,2], f32[3,2,2,2] {strides = [2, 2], dilations = [1, 1], pads = [0, 0, 0, 0], output_padding = [0, 0]})"});
  registrar.add_op(
      {.name = "tensor.pool",
       .signature = "x; kind: max|mean, kernel: ints, strides: ints, dilations: ints, pads: ints, "
                    "same: bool = false, ceil: bool = false, count_padding: bool = false",
       .doc = "The greatest or the mean of each window.",
       .shape_rule = pool_rule,
       .gradient = rule(pool_gradient),
       .samples = R"(
f32[2,7,8,19] {kind = "max", kernel = [3, 3], strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1]}
f32[1,7,8,19] {kind = "mean", kernel = [3, 2], strides = [2, 2], dilations = [1, 1], pads = [1, 0, 1, 1]}
f32[1,6,7,3] {kind = "mean", kernel = [3, 3], strides = [2, 3], dilations = [1, 2], pads = [1, 1, 1, 0], ceil = true, count_padding = true}
f32[1,5,6,3] {kind = "max", kernel = [2, 2], strides = [1, 4], dilations = [2, 1], pads = [0, 0, 0, 0], same = true}
f32[1,5,6,3] {kind = "mean", kernel = [4, 3], strides = [2, 1], dilations = [1, 1], pads = [0, 0, 0, 0], same = true, count_padding = true}
f32[1,2,4,2] {kind = "mean", kernel = [3, 2], strides = [3, 2], dilations = [1, 1], pads = [0, 0, 0, 0]}
f32[1,5,2] {kind = "max", kernel = [1], strides = [3], dilations = [1], pads = [1, 0], ceil = true}
f32[1,5,2] {kind = "mean", kernel = [1], strides = [3], dilations = [1], pads = [1, 0], ceil = true}
f32[1,4,1] = [1, nan, -inf, -inf] {kind = "max", kernel = [2], strides = [2], dilations = [1], pads = [0, 0]}
f32[1,4,5,4,2] {kind = "mean", kernel = [2, 3, 2], strides = [2, 1, 2], dilations = [1, 1, 1], pads = [0, 1, 0, 1, 1, 0]}
f32[0,4,4,2] {kind = "max", kernel = [2, 2], strides = [2, 2], dilations = [1, 1], pads = [0, 0, 0, 0]})"});
}

}  // namespace oarlock::tensor
