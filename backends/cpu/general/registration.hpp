// What each file of this folder registers.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu {

void add_elementwise(sdk::Registrar& registrar);
void add_elementwise_fusion(sdk::Registrar& registrar);
void add_layer_norm(sdk::Registrar& registrar);
void add_pool_splitting(sdk::Registrar& registrar);
void add_movement_kernels(sdk::Registrar& registrar);
void add_arithmetic_kernels(sdk::Registrar& registrar);

// All of the above.
void add_general_operators(sdk::Registrar& registrar);

// Backend passes run in this order, after those that fuse into convolutions.
inline constexpr int32_t kLayerNormFusionOrder = 800;
inline constexpr int32_t kElementwiseFusionOrder = 900;

// Declines unless the first operand is f32.
template <class Kernel>
std::unique_ptr<sdk::Kernel> create_for_f32(sdk::KernelSetup& setup) {
  if (setup.op().operand(0).dtype() != DType::kF32) return nullptr;
  return std::make_unique<Kernel>(setup);
}

}  // namespace oarlock::cpu
