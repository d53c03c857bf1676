#include "layer.hpp"
#include "stream.hpp"

namespace oarlock::onednn {
namespace {

Desc matrices(Ints stored, size_t rank, bool is_transposed) {
  const Dims dims = with_rank(stored, rank);
  Sizes sizes = sizes_of(dims);
  Sizes strides = sizes_of(sdk::dense_strides(dims));
  if (is_transposed) {
    std::swap(sizes[rank - 2], sizes[rank - 1]);
    std::swap(strides[rank - 2], strides[rank - 1]);
  }
  return {sizes, kF32, strides};
}

LayerDesc describe(const LayerShapes& shapes) {
  const bool transposes_a = shapes.op.bool_attr("transpose_a");
  // With one matrix on the right, all the rows on the left make one product.
  const bool is_flat = shapes.weights.rank() == 2 && !transposes_a;
  const size_t rank = is_flat ? 2 : shapes.result.size();
  LayerDesc layer;
  layer.layout = [=](Ints dims) {
    return is_flat && dims.size() > 2 ? matrix(dims, dims.size() - 1)
                                      : dense(with_rank(dims, rank));
  };
  layer.x = is_flat ? layer.layout(shapes.x.dims()) : matrices(shapes.x.dims(), rank, transposes_a);
  layer.weights = matrices(shapes.weights.dims(), rank, shapes.op.bool_attr("transpose_b"));
  layer.flops = 2.0 * static_cast<double>(sdk::element_count(shapes.result)) *
                static_cast<double>(layer.x.get_dims().back());
  const bool is_packed = is_flat && shapes.op.operand(1).producer("builtin.constant");
  layer.primitive = [=, result = layer.layout(shapes.result)](const dnnl::primitive_attr& attr) {
    return dnnl::matmul::primitive_desc(engine(), layer.x,
                                        is_packed ? in_any_order(layer.weights) : layer.weights,
                                        result, attr, true);
  };
  return layer;
}

}  // namespace

const Layer kMatmul{.op = "tensor.matmul", .describe = describe, .is_product = true};

}  // namespace oarlock::onednn
