// Convolution into a few channels, with the input's channels in the lanes.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

// Neighbouring outputs of one row whose windows have the same taps inside the image.
struct WindowRun {
  const float* const* input_rows;  // Null for a row of padding.
  int64_t kernel_height;
  int64_t first_input;  // Of the first window's first tap, in floats from a row's pointer.
  int64_t window_stride;
  int64_t tap_stride;
  int64_t taps;  // In each row.
  int64_t channels;
  const float* weights;  // Of the first tap, in [row, column, output, padded_channels].
  int64_t weight_row_stride;
  int64_t padded_channels;  // Whole vectors.
  const float* bias;
  int64_t output_channels;
  float* const* outputs;
  int64_t pixels;
};

struct WindowDotKernels {
  int64_t lanes;
  int64_t max_output_channels;
  void (*convolve)(const WindowRun& run);
};

}  // namespace oarlock::cpu
