#include "ops/layer_spec.hpp"

#include <algorithm>

#include "ops/loops.hpp"

namespace oarlock::gpu {
namespace {

Dims matrices(Dims entries, bool is_transposed) {
  if (is_transposed) std::swap(entries[entries.size() - 2], entries.back());
  return entries;
}

// Makes the pixels of y the rows. `own` is what y's dimensions would be without broadcasting.
void set_rows(Layer& layer, Ints own, Ints y_dims, Ints y_strides) {
  layer.rows = static_cast<int>(sdk::element_count(y_dims.first(y_dims.size() - 1)));
  layer.row_pixels = pixel_grid(y_dims);
  layer.y_strides = image_strides(y_strides);
  WindowAxis* window = layer.window + first_spatial_axis(own.size());
  for (size_t axis = 1; axis + 1 < own.size(); ++axis, ++window) {
    if (own[axis] != y_dims[axis]) window->stride = 0;
  }
}

void describe_matmul(Layer& layer, const LayerSpec& spec, sdk::Tensor x, sdk::Tensor weights,
                     sdk::Tensor y) {
  const size_t rank = y.rank();
  const Dims x_dims = matrices(x.dims(), spec.transposes_x);
  const Dims x_strides = matrices(strides_of(x, rank), spec.transposes_x);
  const Dims weight_strides = matrices(strides_of(weights, rank), spec.transposes_weights);
  const Dims y_strides = strides_of(y);
  // With one matrix of weights, the leading axes are further rows.
  const size_t row_rank = weights.rank() == 2 && rank <= kMaxImageRank ? rank : 2;
  layer.batch =
      Loops(y.dims().first(rank - row_rank), {x_strides, weight_strides, y_strides}).nest<3>();
  layer.depth = static_cast<int>(x_dims.back());
  layer.columns = static_cast<int>(y.dim(-1));
  layer.input_channels = Divisor(layer.depth);
  layer.weight_depth_stride = static_cast<int>(weight_strides[rank - 2]);
  layer.weight_column_stride = static_cast<int>(weight_strides[rank - 1]);
  layer.x_strides = image_strides(Ints(x_strides).last(row_rank));
  const Ints own = Ints(x_dims).last(row_rank);
  WindowAxis* window = layer.window + first_spatial_axis(row_rank);
  for (const int64_t dim : own.subspan(1, row_rank - 2)) (window++)->input = static_cast<int>(dim);
  set_rows(layer, own, y.dims().last(row_rank), Ints(y_strides).last(row_rank));
}

void describe_convolution(Layer& layer, const LayerSpec& spec, sdk::Tensor x, sdk::Tensor filter,
                          sdk::Tensor y) {
  layer.is_grouped = spec.groups > 1;
  layer.depth = static_cast<int>(sdk::element_count(filter.dims().subspan(1)));
  layer.columns = static_cast<int>(filter.dim(0) / spec.groups);
  layer.input_channels = Divisor(filter.dim(-1));
  layer.taps = pixel_grid(filter.dims());
  layer.weight_depth_stride = 1;
  layer.weight_column_stride = layer.depth;
  layer.x_strides = image_strides(strides_of(x));
  layer.batch = Loops(Dims{spec.groups}, {{filter.dim(-1) * layer.x_strides.channel},
                                          {int64_t{layer.columns} * layer.depth}})
                    .nest<3>();
  Dims own = y.dims();
  WindowAxis* window = layer.window + first_spatial_axis(x.rank());
  for (size_t axis = 1; axis + 1 < x.rank(); ++axis) {
    own[axis] = spec.window.output_size(axis - 1, x.dims()[axis], filter.dims()[axis]);
    *window++ = spec.window.resolve(axis - 1, x.dims()[axis], filter.dims()[axis], own[axis]);
  }
  set_rows(layer, own, y.dims(), strides_of(y));
}

}  // namespace

LayerSpec::LayerSpec(sdk::Op op) {
  const std::string_view kind = op.attr("kind") ? op.string_attr("kind") : op.name();
  is_matmul = kind.ends_with("matmul");
  if (is_matmul) {
    transposes_x = op.bool_attr("transpose_a");
    transposes_weights = op.bool_attr("transpose_b");
    return;
  }
  window = Window(op, kind.ends_with("conv_transpose"));
  groups = op.int_attr("groups");
}

bool LayerSpec::is_pointwise(Ints weights) const {
  return !is_matmul && !window.is_transposed && groups == 1 &&
         sdk::element_count(weights.subspan(1, weights.size() - 2)) == 1 &&
         std::ranges::all_of(window.pads, [](int64_t pad) { return pad == 0; });
}

Layer describe_layer(const LayerSpec& spec, sdk::Tensor x, sdk::Tensor weights, sdk::Tensor y) {
  Layer layer{.x = source_of(x), .weights = source_of(weights), .y = target_of(y)};
  (spec.is_matmul ? describe_matmul : describe_convolution)(layer, spec, x, weights, y);
  layer.batches = layer.batch.count;
  layer.output_channels = Divisor(layer.columns);
  return layer;
}

}  // namespace oarlock::gpu
