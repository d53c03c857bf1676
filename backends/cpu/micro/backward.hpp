// The inner loops of gradients that no forward kernel can compute.
#pragma once

#include <cstdint>

#include "micro/pool.hpp"

namespace oarlock::cpu {

// sums[tap][channel] += gradient[pixel][channel] * x[windows[pixel] + taps[tap] + channel], pixel
// after pixel.
struct DepthwiseSums {
  const float* x;
  const int64_t* windows;
  const float* gradient;
  int64_t pixels;
  const int64_t* taps;
  int64_t tap_count;
  int64_t channels;
  float* sums;
};

struct BackwardKernels {
  void (*add_depthwise_sums)(const DepthwiseSums& job);
  // `job.y` holds the gradients of a row of outputs. They are added to `x_gradient`, which is laid
  // out like `job.x`.
  void (*spread_max)(const PoolRow& job, float* x_gradient);
  void (*spread_mean)(const PoolRow& job, float* x_gradient);
};

}  // namespace oarlock::cpu
