// Weighted sums of pixels, for resizing and sampling channels-last images.
#pragma once

#include <cmath>
#include <cstdint>

namespace oarlock::cpu {

struct Tap {
  int64_t offset;  // In floats from the source.
  float weight;
};

// Output pixel i is the weighted sum of taps [i * taps_per_pixel, (i + 1) * taps_per_pixel).
struct BlendJob {
  const float* x;
  const Tap* taps;
  int64_t taps_per_pixel;
  int64_t pixels;
  int64_t channels;
  float* y;
  int64_t y_stride;
  float low = -INFINITY, high = INFINITY;  // Only `add` clamps.
};

struct ResampleKernels {
  void (*blend)(const BlendJob& job);
  // These two ignore the weights. `pick` copies the one tap of each pixel.
  void (*add)(const BlendJob& job);
  void (*pick)(const BlendJob& job);
};

}  // namespace oarlock::cpu
