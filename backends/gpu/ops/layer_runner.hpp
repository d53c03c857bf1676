// Gives a layer to the kernel that suits it.
#pragma once

#include "ops/packed_weights.hpp"
#include "ops/registry.hpp"
#include "ops/tiling.hpp"

namespace oarlock::gpu {

void add_tiling_options(Registry& registry);

class LayerRunner {
 public:
  LayerRunner(sdk::KernelSetup& setup, const char* backend, const LayerSpec& spec,
              size_t weights_operand);

  Layer describe(sdk::Tensor x, sdk::Tensor weights, sdk::Tensor y) const;
  // Keeps the tiling as the kernel's plan, and gives the bytes of scratch that `run` needs.
  size_t plan(sdk::Preparation& preparation, const Layer& layer) const;
  void run(const sdk::Call& call, Layer layer, Source bias, void* scratch) const;

 private:
  bool is_tiled(const Layer& layer) const;
  bool is_depthwise(const Layer& layer) const;
  bool slides_plainly(const Layer& layer) const;

  LayerSpec spec_;
  PackedWeights packed_;
  TilingPolicy policy_;
};

}  // namespace oarlock::gpu
