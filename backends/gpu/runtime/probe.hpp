// The first kernel on a device. It shows that the build has code for it.
#pragma once

#include "runtime/launch.hpp"

namespace oarlock::gpu {

// Writes the width of a warp, as its shuffles find it.
void count_lanes(Stream& stream, int* result);

}  // namespace oarlock::gpu
