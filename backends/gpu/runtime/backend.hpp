#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::gpu {

// Adds this build's device as the backend `name`, without kernels.
void add_backend(sdk::Registrar& registrar, const char* name);

}  // namespace oarlock::gpu
