// Convolution with one filter for each channel.
#pragma once

#include "conv/layer.hpp"
#include "micro/depthwise.hpp"

namespace oarlock::cpu::conv {

std::unique_ptr<Layer> make_depthwise_layer_with(const LayerSpec& spec, SlidingStrips sliding);

// The algorithm for depthwise windows of this width and stride.
template <int kTaps, int kStride>
std::unique_ptr<Layer> make_sliding_layer(const LayerSpec& spec) {
  if (spec.columns.kernel != kTaps || spec.columns.stride != kStride) return nullptr;
  return make_depthwise_layer_with(
      spec, kernels_for_rows_of<SlidingKernels<kTaps, kStride>>(spec.output_channels));
}

}  // namespace oarlock::cpu::conv
