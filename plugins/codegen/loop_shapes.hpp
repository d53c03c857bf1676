// Gives the values that a loop carries the shapes that they start with, where every turn keeps
// them.
#pragma once

#include "oarlock/sdk/builder.hpp"

namespace oarlock::codegen {

inline constexpr const char* kLoopShapesPass = "fix-loop-shapes";

void fix_loop_shapes(sdk::Builder& builder);

}  // namespace oarlock::codegen
