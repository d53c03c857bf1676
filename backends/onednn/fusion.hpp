// onednn.fused, a layer with post-ops, and the pass that makes it.
#pragma once

#include "layer.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::onednn {

inline constexpr const char* kFusedOp = "onednn.fused";

// What the layer gives before its post-ops.
Dims layer_dims(const Layer& layer, Op op, std::span<const oar_tensor> operands);
// What a binary post-op makes of these dimensions.
Dims broadcast_dims(Op op, Ints dims, const oar_tensor& operand);

void add_fusion(sdk::Registrar& registrar);

}  // namespace oarlock::onednn
