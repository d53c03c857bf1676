// Fitting buffers whose lifetimes do not overlap into the same memory.
#pragma once

#include "exec/plan.hpp"

namespace oarlock::exec {

// Sets the offsets of the buffers in the host's or the device's arena, and gives its size.
size_t lay_out_arena(std::span<Buffer> buffers, bool on_device);

}  // namespace oarlock::exec
