// Picks a layer's tile and its split along the depth from its sizes. Nothing is measured.
#pragma once

#include "device/layer.hpp"

namespace oarlock::gpu {

inline constexpr int kMaxSplits = 32;

struct TilingPolicy {
  int multiprocessors = 1;
  // Each overrides the formula unless negative or zero, respectively.
  int shape = -1;
  int splits = 0;
};

Tiling choose_tiling(const Layer& layer, const TilingPolicy& policy);
size_t partial_sum_bytes(const Layer& layer, const Tiling& tiling);

}  // namespace oarlock::gpu
