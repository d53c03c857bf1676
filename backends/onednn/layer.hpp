// The operators that oneDNN has a primitive for, each described for one set of shapes.
#pragma once

#include <dnnl.hpp>
#include <functional>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::onednn {

using Desc = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;
using sdk::Dims;
using sdk::Op;
using sdk::Tensor;

inline constexpr auto kF32 = dnnl::memory::data_type::f32;
inline constexpr auto kInference = dnnl::prop_kind::forward_inference;
// A layer's own operands: its input, and weights and a bias that it may lack.
inline constexpr size_t kLayerOperands = 3;

struct LayerShapes {
  Op op;
  Tensor x;
  Tensor weights;
  Tensor bias;
  Ints result;
};

struct LayerDesc {
  // Of each operand, as it lies in memory.
  Desc x;
  Desc weights;
  Desc bias;
  // For the result, and for what broadcasts to it.
  std::function<Desc(Ints dims)> layout;
  // Empty if oneDNN has no such primitive.
  std::function<dnnl::primitive_desc(const dnnl::primitive_attr&)> primitive;
  double flops = 0;
  int weights_argument = DNNL_ARG_WEIGHTS;
  int bias_argument = DNNL_ARG_BIAS;
};

struct Layer {
  const char* op;
  LayerDesc (*describe)(const LayerShapes& shapes);
  // Whether the primitive means what the operator does with these attributes.
  bool (*admits)(Op op) = [](Op) { return true; };
  // Each element of the result, before any bias, if x has none.
  float (*of_nothing)(Op op) = [](Op) { return 0.0F; };
  // Its result is linear in x and in the weights, which the primitive wants in its own order.
  bool is_product = false;
};

extern const Layer kConv;
extern const Layer kConvTranspose;
extern const Layer kPool;
extern const Layer kMatmul;
extern const Layer kLayerNorm;
extern const Layer kSoftmax;
inline constexpr const Layer* kLayers[] = {&kConv,   &kConvTranspose, &kPool,
                                           &kMatmul, &kLayerNorm,     &kSoftmax};

inline bool is_max_pool(Op op) { return op.is("tensor.pool") && op.string_attr("kind") == "max"; }
// oneDNN passes over NaN and -inf. This pools an image that holds one again.
void mend_max_pool(Op op, Tensor x, Tensor result);

// Null if there is none.
inline const Layer* layer_named(std::string_view op) {
  for (const Layer* layer : kLayers) {
    if (op == layer->op) return layer;
  }
  return nullptr;
}

inline Sizes sizes_of(Ints dims) { return {dims.begin(), dims.end()}; }

// Puts axes of size 1 first.
inline Dims with_rank(Ints dims, size_t rank) {
  Dims longer = Dims::filled(rank - dims.size(), 1);
  longer.append(dims);
  return longer;
}

inline Desc dense(Ints dims) {
  const Dims sizes = with_rank(dims, std::max<size_t>(dims.size(), 1));
  return {sizes_of(sizes), kF32, sizes_of(sdk::dense_strides(sizes))};
}

inline Desc in_any_order(const Desc& stored) {
  return {stored.get_dims(), kF32, dnnl::memory::format_tag::any};
}

// Two axes: those before `axis` as one, and the rest.
inline Desc matrix(Ints dims, size_t axis) {
  return dense(Dims{sdk::element_count(dims.first(axis)), sdk::element_count(dims.subspan(axis))});
}

}  // namespace oarlock::onednn
