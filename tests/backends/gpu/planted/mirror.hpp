// Reverses each row of 128 floats, and adds the row's sum to it.
#pragma once

#include "runtime/launch.hpp"

namespace oarlock::gpu::planted {

inline constexpr int kRowLength = 128;

enum class Fault {
  kNone,
  kReadPastEnd,
  kWritePastEnd,
  kWriteBeforeStart,
  kWildWrite,  // Beyond the arena, whose bounds are all that compute-sanitizer knows.
  kSharedPastEnd,
  kMisalignedVector,
  kMissingBarrier,
  kUnwrittenShared,
  kUnwrittenResult,
  kDivergentBarrier,
  kDivergentShuffle,
  kWarpOf32,
  kHostPointer,
  kHostReadsDevice,
  kHugeGrid,
};

// A negative element is reported through the fault flag.
void mirror(Stream& stream, const float* x, float* y, int64_t rows, Fault fault);

}  // namespace oarlock::gpu::planted
