// The kernels that only gradients need.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu {

void add_conv_filter_gradient(sdk::Registrar& registrar);
void add_pool_gradient(sdk::Registrar& registrar);

}  // namespace oarlock::cpu
