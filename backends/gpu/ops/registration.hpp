// The kernels, fused operators and passes that every GPU backend has.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::gpu {

// The fused dialect, the passes and the options are named after `backend`, which is a literal, so
// that several GPU backends can be loaded at once.
void add_operators(sdk::Registrar& registrar, const char* backend);

}  // namespace oarlock::gpu
