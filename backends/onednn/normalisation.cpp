// Layer normalisation and softmax.
#include "layer.hpp"
#include "stream.hpp"

namespace oarlock::onednn {
namespace {

// The result is seen as `whole`. An operand that is broadcast to it has no such view.
LayerDesc layer_on(const Desc& whole, Ints result) {
  return {.x = whole, .layout = [whole, count = sdk::element_count(result)](Ints dims) {
            return sdk::element_count(dims) == count ? whole : Desc();
          }};
}

LayerDesc describe_layer_norm(const LayerShapes& shapes) {
  using Flags = dnnl::normalization_flags;
  LayerDesc layer = layer_on(matrix(shapes.result, shapes.op.int_attr("axis")), shapes.result);
  layer.weights_argument = DNNL_ARG_SCALE;
  layer.bias_argument = DNNL_ARG_SHIFT;
  layer.weights = layer.bias = dense(Dims{layer.x.get_dims()[1]});
  const Flags flags = (shapes.weights ? Flags::use_scale : Flags::none) |
                      (shapes.bias ? Flags::use_shift : Flags::none);
  const auto epsilon = static_cast<float>(shapes.op.float_attr("epsilon"));
  layer.primitive = [=, rows = layer.x](const dnnl::primitive_attr& attr) {
    return dnnl::layer_normalization_forward::primitive_desc(engine(), kInference, rows, rows,
                                                             epsilon, flags, attr, true);
  };
  return layer;
}

LayerDesc describe_softmax(const LayerShapes& shapes) {
  const Ints dims = shapes.result;
  const auto axis = static_cast<size_t>(shapes.op.int_attr("axis"));
  Dims view{sdk::element_count(dims.first(axis)), dims[axis],
            sdk::element_count(dims.subspan(axis + 1))};
  if (view.back() == 1) view.pop_back();
  const auto algorithm =
      shapes.op.bool_attr("log") ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate;
  LayerDesc layer = layer_on(dense(view), dims);
  layer.primitive = [=, whole = layer.x](const dnnl::primitive_attr& attr) {
    return dnnl::softmax_forward::primitive_desc(engine(), kInference, algorithm, whole, whole, 1,
                                                 attr, true);
  };
  return layer;
}

}  // namespace

const Layer kLayerNorm{.op = "tensor.layer_norm", .describe = describe_layer_norm};
const Layer kSoftmax{.op = "tensor.softmax", .describe = describe_softmax};

}  // namespace oarlock::onednn
