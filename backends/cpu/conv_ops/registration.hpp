// What each file of this folder registers.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu::conv {

void add_chain_op(sdk::Registrar& registrar);
void add_conv_kernels(sdk::Registrar& registrar);
void add_filter_cropping(sdk::Registrar& registrar);
void add_epilogue_fusion(sdk::Registrar& registrar);
void add_chain_linking(sdk::Registrar& registrar);

inline constexpr int32_t kFilterCroppingOrder = 90;
inline constexpr int32_t kEpilogueFusionOrder = 100;
inline constexpr int32_t kChainLinkingOrder = 200;

}  // namespace oarlock::cpu::conv
