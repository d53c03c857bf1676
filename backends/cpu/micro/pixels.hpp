// Copies that arrange a convolution's input. Strides count floats.
#pragma once

#include <cstdint>

#include "micro/isa.hpp"

namespace oarlock::cpu {

struct PixelKernels {
  // Writes `count` pixels side by side.
  void (*gather)(const float* from, int64_t pixel_stride, int64_t channel_stride, int64_t count,
                 int64_t channels, float* to);
  // Multiplies each channel by its gate. Writes whole vectors.
  void (*scale)(const float* const* pixels, int64_t count, const float* gate, int64_t channels,
                float* to, int64_t to_stride);
  // Multiplies each of `count` rows, of whole vectors, by its factor.
  void (*scale_rows)(const float* rows, const float* factors, int64_t count, int64_t width,
                     float* to);
};

}  // namespace oarlock::cpu
