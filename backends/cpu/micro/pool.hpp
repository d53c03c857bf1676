// Pools one output row of a channels-last image.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

// The input cells that one output covers along one axis.
struct PoolSpan {
  int64_t first;
  int64_t count;
  int64_t divisor;  // This axis's factor in the divisor of a mean.
};

struct PoolRow {
  const float* x;  // Column 0 of the first row in the window.
  int64_t planes, plane_step;
  int64_t rows, row_step;
  int64_t divisor;  // Of the two outer axes together.
  const PoolSpan* spans;
  int64_t outputs;
  int64_t pixel_stride;
  int64_t tap_step;  // Floats between the columns of one window.
  int64_t channels;
  float* y;
  int64_t y_stride;
};

struct PoolKernels {
  void (*max)(const PoolRow& job);
  void (*mean)(const PoolRow& job);
};

}  // namespace oarlock::cpu
