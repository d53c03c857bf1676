// Gives the values that a loop carries the shapes that they start with, where every turn keeps
// them, and gives the unread result of a branch the shape of the other branch's.
#pragma once

#include "oarlock/sdk/builder.hpp"

namespace oarlock::codegen {

inline constexpr const char* kRegionShapesPass = "fix-region-shapes";

void fix_region_shapes(sdk::Builder& builder);

}  // namespace oarlock::codegen
