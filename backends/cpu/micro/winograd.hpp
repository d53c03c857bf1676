// The transforms of Winograd convolution, one tile at a time with channels in the lanes.
//
// A tile of `size` squared inputs gives `outputs` squared results of a filter of `taps` squared,
// for `size` squared multiplications. Between the transforms, each position is a matrix product.
#pragma once

#include <cstdint>

#include "micro/epilogue.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {

struct WinogradTransforms {
  int64_t outputs;
  int64_t taps;
  int64_t size;

  // Positions lie `stride` floats apart and hold whole vectors. Tables of pixels are row by row.
  void (*input)(const float* const* pixels, int64_t channels, float* positions, int64_t stride);
  // Taps lie `tap_stride` apart. `count` is a whole number of vectors.
  void (*filter)(const float* taps, int64_t tap_stride, int64_t count, float* positions,
                 int64_t stride);
  // Channels [first, last). `bias` holds whole vectors, and the epilogue must fit in registers.
  void (*output)(const float* positions, int64_t stride, const float* bias, int64_t first,
                 int64_t last, const Epilogue& epilogue, const float* const* residuals,
                 float* const* pixels);
};

// Named F(outputs, taps).
struct WinogradKernels {
  WinogradTransforms f2_3;
  WinogradTransforms f4_3;
  WinogradTransforms f4_5;
};

}  // namespace oarlock::cpu
