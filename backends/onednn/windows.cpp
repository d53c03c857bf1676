// Convolutions and pooling on channels-last images.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "layer.hpp"
#include "stream.hpp"

namespace oarlock::onednn {
namespace {

// oneDNN lists the channels before the spatial axes, wherever they lie in memory.
Desc channels_last(Ints dims, size_t leading_axes = 1) {
  Sizes sizes = sizes_of(dims);
  Sizes strides = sizes_of(sdk::dense_strides(dims));
  for (Sizes* list : {&sizes, &strides})
    std::rotate(list->begin() + static_cast<ptrdiff_t>(leading_axes), list->end() - 1, list->end());
  return {sizes, kF32, strides};
}

struct Window {
  // The end's padding is whatever gives the output its size.
  Window(const LayerShapes& shapes, Ints taps, bool is_transposed)
      : kernel(sizes_of(taps)), strides(sizes_of(shapes.op.ints_attr("strides"))) {
    const Op op = shapes.op;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t dilation = op.ints_attr("dilations")[axis];
      int64_t covered = shapes.x.dims()[axis + 1];
      int64_t positions = shapes.result[axis + 1];
      if (is_transposed) std::swap(covered, positions);
      const int64_t needed =
          (positions - 1) * strides[axis] + (kernel[axis] - 1) * dilation + 1 - covered;
      starts.push_back(op.bool_attr("same") ? std::max<int64_t>(needed, 0) / 2
                                            : op.ints_attr("pads")[axis]);
      ends.push_back(is_transposed ? needed - starts.back()
                                   : std::max<int64_t>(needed - starts.back(), 0));
      gaps.push_back(dilation - 1);
    }
  }

  Sizes kernel;
  Sizes strides;
  Sizes gaps;
  Sizes starts;
  Sizes ends;
};

LayerDesc image_layer(const LayerShapes& shapes) {
  return {.x = channels_last(shapes.x.dims()), .layout = [rank = shapes.x.rank()](Ints dims) {
            return channels_last(with_rank(dims, rank));
          }};
}

template <class Primitive, dnnl::algorithm kAlgorithm>
LayerDesc describe_conv(const LayerShapes& shapes) {
  constexpr bool kIsTransposed = kAlgorithm == dnnl::algorithm::deconvolution_direct;
  Dims filter = shapes.weights.dims();
  const Window window(shapes, Ints(filter).subspan(1, filter.size() - 2), kIsTransposed);
  const int64_t groups = shapes.op.int_attr("groups");
  if (groups > 1) {
    filter[0] /= groups;
    filter.insert(0, groups);
  }
  LayerDesc layer = image_layer(shapes);
  layer.weights = channels_last(filter, groups > 1 ? 2 : 1);
  if (shapes.bias) layer.bias = dense(shapes.bias.dims());
  const Ints positions = kIsTransposed ? shapes.x.dims() : shapes.result;
  layer.flops = 2.0 * static_cast<double>(shapes.weights.count()) *
                static_cast<double>(sdk::element_count(positions.first(positions.size() - 1)));
  layer.primitive = [=, result = layer.layout(shapes.result)](const dnnl::primitive_attr& attr) {
    return typename Primitive::primitive_desc(
        engine(), kInference, kAlgorithm, layer.x, in_any_order(layer.weights), layer.bias, result,
        window.strides, window.gaps, window.starts, window.ends, attr, true);
  };
  return layer;
}

// oneDNN adds less than one stride to the end.
bool admits_conv_transpose(Op op) {
  const Ints strides = op.ints_attr("strides");
  for (size_t axis = 0; axis < strides.size() && !op.bool_attr("same"); ++axis) {
    const int64_t end = op.ints_attr("pads")[strides.size() + axis];
    if (op.ints_attr("output_padding")[axis] - end >= strides[axis]) return false;
  }
  return true;
}

LayerDesc describe_pool(const LayerShapes& shapes) {
  const Op op = shapes.op;
  const Window window(shapes, op.ints_attr("kernel"), false);
  dnnl::algorithm algorithm = dnnl::algorithm::pooling_max;
  if (op.string_attr("kind") == "mean") {
    const auto is_padded = [](int64_t pad) { return pad > 0; };
    const bool counts =
        op.bool_attr("count_padding") &&
        (op.bool_attr("same") || std::ranges::any_of(op.ints_attr("pads"), is_padded));
    algorithm = counts ? dnnl::algorithm::pooling_avg_include_padding
                       : dnnl::algorithm::pooling_avg_exclude_padding;
  }
  LayerDesc layer = image_layer(shapes);
  layer.primitive = [=, result = layer.layout(shapes.result)](const dnnl::primitive_attr& attr) {
    return dnnl::pooling_forward::primitive_desc(engine(), kInference, algorithm, layer.x, result,
                                                 window.strides, window.kernel, window.gaps,
                                                 window.starts, window.ends, attr, true);
  };
  return layer;
}

// oneDNN has no empty windows, and its divisor does not stop where the padding does.
bool admits_pool(Op op) {
  const Ints kernel = op.ints_attr("kernel");
  if (std::ranges::max(op.ints_attr("dilations")) > 1) return false;
  if (op.bool_attr("same")) return true;
  const Ints pads = op.ints_attr("pads");
  const bool counts_padding = op.string_attr("kind") == "mean" && op.bool_attr("count_padding") &&
                              std::ranges::max(pads) > 0;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t start = pads[axis];
    const int64_t end = pads[kernel.size() + axis];
    const int64_t stride = op.ints_attr("strides")[axis];
    const int64_t overhang = op.bool_attr("ceil") ? stride - 1 : 0;
    if (start >= kernel[axis] || end + overhang >= kernel[axis]) return false;
    if (counts_padding && stride > 1 && (overhang > 0 || start + end + 1 < kernel[axis]))
      return false;
  }
  return true;
}

float pool_of_nothing(Op op) {
  if (op.string_attr("kind") == "max") return -FLT_MAX;
  return op.bool_attr("count_padding") ? 0 : NAN;
}

}  // namespace

void mend_max_pool(Op op, Tensor x, Tensor result) {
  const auto is_passed_over = [](float value) { return !(value >= -FLT_MAX); };
  // Counting vectorises, and a search does not.
  if (std::count_if(x.data<float>(), x.data<float>() + x.count(), is_passed_over) == 0) return;
  const Window window({op, x, nullptr, nullptr, result.dims()}, op.ints_attr("kernel"), false);
  const int64_t tap_count = sdk::element_count(window.kernel);
  for (int64_t index = 0; index < result.count(); ++index) {
    const auto position = [&](int64_t axis) {
      return index / result.stride(axis) % result.dim(axis);
    };
    float& largest = result.data<float>()[index] = -INFINITY;
    for (int64_t tap = 0; tap < tap_count; ++tap) {
      int64_t offset = position(0) * x.stride(0) + position(-1);
      bool is_inside = true;
      for (int64_t axis = 0, rest = tap; axis < std::ssize(window.kernel); ++axis) {
        const int64_t cell = position(axis + 1) * window.strides[axis] - window.starts[axis] +
                             std::exchange(rest, rest / window.kernel[axis]) % window.kernel[axis];
        is_inside &= cell >= 0 && cell < x.dim(axis + 1);
        offset += cell * x.stride(axis + 1);
      }
      if (is_inside && !std::isnan(largest) && !(x.data<float>()[offset] <= largest))
        largest = x.data<float>()[offset];
    }
  }
}

const Layer kConv{
    .op = "tensor.conv",
    .describe = describe_conv<dnnl::convolution_forward, dnnl::algorithm::convolution_direct>,
    .is_product = true};
const Layer kConvTranspose{
    .op = "tensor.conv_transpose",
    .describe = describe_conv<dnnl::deconvolution_forward, dnnl::algorithm::deconvolution_direct>,
    .admits = admits_conv_transpose,
    .is_product = true};
const Layer kPool{.op = "tensor.pool",
                  .describe = describe_pool,
                  .admits = admits_pool,
                  .of_nothing = pool_of_nothing};

}  // namespace oarlock::onednn
