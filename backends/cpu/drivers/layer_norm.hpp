// tensor.layer_norm, alone or fused with the residual addition before it.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct LayerNorm {
  int64_t axis;
  double epsilon;
};

// Over the last axis.
struct AddLayerNorm {
  double epsilon;
};

std::unique_ptr<sdk::Kernel> make_kernel(const LayerNorm& op);
std::unique_ptr<sdk::Kernel> make_kernel(const AddLayerNorm& op);

}  // namespace oarlock::cpu
