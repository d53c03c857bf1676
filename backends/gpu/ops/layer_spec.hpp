// What a convolution, a matmul or the fused operator `layer` asks for, apart from shapes.
#pragma once

#include "device/layer.hpp"
#include "ops/window.hpp"

namespace oarlock::gpu {

// The operands of `layer`. Those of the `tensor` operators are the first two or three.
enum LayerOperand {
  kInput,
  kWeights,
  kBias,
  kInputGate,
  kGate,
  kResidual,
  kSlope,
  kScale,
  kShift,
  kLayerOperandCount,
};

inline constexpr size_t kMaxImageRank = kSpatialAxes + 2;
inline constexpr int kMaxRepeatBits = 6;

struct LayerSpec {
  // A matmul.
  LayerSpec() = default;
  explicit LayerSpec(sdk::Op op);

  bool is_pointwise(Ints weights) const;

  bool is_matmul = true;
  bool transposes_x = false, transposes_weights = false;
  Window window;
  int64_t groups = 1;
};

// The layer for these tensors, without an epilogue.
Layer describe_layer(const LayerSpec& spec, sdk::Tensor x, sdk::Tensor weights, sdk::Tensor y);

}  // namespace oarlock::gpu
