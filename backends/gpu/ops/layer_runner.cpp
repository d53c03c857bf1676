#include "ops/layer_runner.hpp"

#include <algorithm>

namespace oarlock::gpu {
namespace {

std::string name_of(const TileShape& shape) { return cat(shape.rows, "x", shape.columns); }

TilingPolicy policy_of(sdk::KernelSetup& setup, const char* backend) {
  TilingPolicy policy{multiprocessors_of(setup)};
  const std::string_view tile = setup.options()[cat(backend, ".tile")].as_string();
  std::string names = "auto";
  for (int shape = 0; shape < std::ssize(kTileShapes); ++shape) {
    if (name_of(kTileShapes[shape]) == tile) policy.shape = shape;
    names += ", " + name_of(kTileShapes[shape]);
  }
  sdk::require(policy.shape >= 0 || tile == "auto", backend, ".tile must be one of ", names);
  const int64_t splits = setup.options()[cat(backend, ".splits")].as_int();
  sdk::require(splits >= 0 && splits <= kMaxSplits, backend, ".splits must be from 0 to ",
               kMaxSplits);
  policy.splits = static_cast<int>(splits);
  return policy;
}

Alignment batch_alignment(const Layer& layer, int tensor) {
  Alignment alignment;
  for (int i = 0; i < layer.batch.rank; ++i) alignment.elements(layer.batch.strides[i][tensor]);
  return alignment;
}

// Whether y, the gate and the residual are aligned. The number of channels is the caller's affair.
bool finishes_in_quads(const Layer& layer) {
  const Epilogue& epilogue = layer.epilogue;
  Alignment alignment = batch_alignment(layer, 2).image(layer.y.data, layer.y_strides);
  if (epilogue.residual) alignment.image(epilogue.residual, epilogue.residual_strides);
  return alignment.address(epilogue.gate.data).allows_quads();
}

void find_quads(Layer& layer) {
  layer.x_in_quads = batch_alignment(layer, 0)
                         .image(layer.x.data, layer.x_strides)
                         .elements(layer.input_channels.value)
                         .allows_quads();
  layer.weights_in_quads |=
      layer.weight_column_stride == 1 && batch_alignment(layer, 1)
                                             .address(layer.weights.data)
                                             .elements(layer.weight_depth_stride)
                                             .elements(layer.columns)
                                             .allows_quads();
  layer.y_in_quads = layer.output_channels.value % 4 == 0 && finishes_in_quads(layer);
}

}  // namespace

void add_tiling_options(Registry& registry) {
  registry.add_option("tile", OAR_ATTR_STRING, "auto",
                      "The rows and columns of every matrix product's tiles, such as 64x64. With "
                      "auto a formula picks them for each layer.");
  registry.add_option("splits", OAR_ATTR_INT, "0",
                      "The most blocks that share the depth of a tile. With 0 a formula decides.");
}

LayerRunner::LayerRunner(sdk::KernelSetup& setup, const char* backend, const LayerSpec& spec,
                         size_t weights_operand)
    : spec_(spec), packed_(setup, spec, weights_operand), policy_(policy_of(setup, backend)) {}

Layer LayerRunner::describe(sdk::Tensor x, sdk::Tensor weights, sdk::Tensor y) const {
  Layer layer = describe_layer(spec_, x, weights, y);
  packed_.apply(layer);
  return layer;
}

// The fast kernels take f32, and find their cells by forward windows in 32-bit arithmetic.
bool LayerRunner::slides_plainly(const Layer& layer) const {
  constexpr int64_t kLongestReach = 1 << 24;
  const auto is_short = [](const WindowAxis& axis) {
    return int64_t{axis.taps} * axis.dilation + axis.pad_start + axis.pad_end + axis.stride <
           kLongestReach;
  };
  return layer.x.type == Element::kF32 && !spec_.window.is_transposed &&
         std::ranges::all_of(layer.window, is_short);
}

bool LayerRunner::is_tiled(const Layer& layer) const {
  constexpr int64_t kTinyProduct = 512;
  if (layer.shuffle.is_used) return true;
  if (!slides_plainly(layer)) return false;
  if (layer.is_grouped) return layer.columns >= kFewestTiledColumns;
  return layer.batches == 1 || int64_t{layer.rows} * layer.columns * layer.depth > kTinyProduct;
}

bool LayerRunner::is_depthwise(const Layer& layer) const {
  return slides_plainly(layer) && layer.is_grouped && layer.batches % 4 == 0 &&
         spec_.window.strides.size() < kSpatialAxes && layer.columns == 1 &&
         layer.depth == layer.window[1].taps * layer.window[2].taps &&
         layer.batch.strides[0][1] == 1 && layer.weight_depth_stride == layer.batches &&
         Alignment().image(layer.x.data, layer.x_strides).allows_quads() &&
         finishes_in_quads(layer);
}

size_t LayerRunner::plan(sdk::Preparation& preparation, const Layer& layer) const {
  if (!is_tiled(layer)) return 0;
  return partial_sum_bytes(layer, preparation.plan(choose_tiling(layer, policy_)));
}

void LayerRunner::run(const sdk::Call& call, Layer layer, Source bias, void* scratch) const {
  Stream& stream = stream_of(call);
  if (is_tiled(layer)) {
    Tiling tiling = call.plan<Tiling>();
    tiling.partial_sums = static_cast<float*>(scratch);
    find_quads(layer);
    launch_gemm(stream, layer, tiling);
  } else if (is_depthwise(layer)) {
    launch_depthwise(stream, layer, policy_.multiprocessors);
  } else {
    launch_direct(stream, layer, bias, spec_.window.is_transposed);
  }
}

}  // namespace oarlock::gpu
