// Memory for packed weights.
#pragma once

#include <cstdint>
#include <memory>

namespace oarlock::cpu::conv {

using WeightMemory = std::shared_ptr<float>;

// Uninitialised, and aligned to a cache line.
WeightMemory allocate_weights(int64_t floats);

}  // namespace oarlock::cpu::conv
