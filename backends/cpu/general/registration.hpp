// What each file of this folder registers.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu {

void add_elementwise(sdk::Registrar& registrar);
void add_elementwise_fusion(sdk::Registrar& registrar);
void add_views(sdk::Registrar& registrar);
void add_assembly(sdk::Registrar& registrar);
void add_pad(sdk::Registrar& registrar);
void add_gather(sdk::Registrar& registrar);
void add_reductions(sdk::Registrar& registrar);
void add_softmax(sdk::Registrar& registrar);
void add_layer_norm(sdk::Registrar& registrar);
void add_group_norm(sdk::Registrar& registrar);
void add_pools(sdk::Registrar& registrar);
void add_resize(sdk::Registrar& registrar);
void add_grid_sample(sdk::Registrar& registrar);
void add_matmul(sdk::Registrar& registrar);
void add_attention(sdk::Registrar& registrar);
void add_rnn(sdk::Registrar& registrar);

// All of the above.
void add_general_operators(sdk::Registrar& registrar);

// Backend passes run in this order, after those that fuse into convolutions.
inline constexpr int32_t kLayerNormFusionOrder = 800;
inline constexpr int32_t kElementwiseFusionOrder = 900;

template <class Kernel>
std::unique_ptr<sdk::Kernel> create_for_any_dtype(sdk::KernelSetup& setup) {
  return std::make_unique<Kernel>(setup);
}

// Declines unless the first operand is f32.
template <class Kernel>
std::unique_ptr<sdk::Kernel> create_for_f32(sdk::KernelSetup& setup) {
  if (setup.op().operand(0).dtype() != DType::kF32) return nullptr;
  return std::make_unique<Kernel>(setup);
}

}  // namespace oarlock::cpu
