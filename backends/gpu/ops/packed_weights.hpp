// Constant weights in the order that the kernels read them: [depth, groups, columns].
#pragma once

#include "ops/layer_spec.hpp"
#include "runtime/host.hpp"

namespace oarlock::gpu {

// A tile would be mostly empty for a group with fewer output channels.
inline constexpr int kFewestTiledColumns = 4;

class PackedWeights {
 public:
  // Packs and uploads the operand if it is a constant and that helps.
  PackedWeights(sdk::KernelSetup& setup, const LayerSpec& spec, size_t operand);

  // Points the layer at these weights, if any. A transposed convolution becomes an ordinary one
  // with a pixel shuffle.
  void apply(Layer& layer) const;

 private:
  void pack(Device& device, const LayerSpec& spec, sdk::Tensor weights);
  void shuffle_pixels(Layer& layer) const;

  std::shared_ptr<const void> memory_;
  bool is_transposed_;
  int pitch_ = 0;  // From one group's columns to the next.
};

}  // namespace oarlock::gpu
