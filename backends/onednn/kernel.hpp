// The kernel of every layer and activation, with or without post-ops.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::onednn {

void add_kernels(sdk::Registrar& registrar);

}  // namespace oarlock::onednn
