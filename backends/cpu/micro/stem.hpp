// A window three wide over the planes of an image, with output channels in the lanes.
//
// Each input is read once for all the outputs of its row that it feeds, where a matrix product
// would read it for each.
#pragma once

#include <cstdint>

#include "micro/epilogue.hpp"
#include "micro/isa.hpp"
#include "micro/lookahead.hpp"

namespace oarlock::cpu {

inline constexpr int kStemTaps = 3;
// A row reads the inputs of a multiple of this many pixels.
inline constexpr int kStemGranule = 8;

// One row of outputs. Strides count floats.
struct StemRow {
  const float* input;  // Padded lines: one for each row of the window and channel.
  int64_t line_stride;
  int64_t lines;
  int64_t stride;  // Of the window along a line: 1 or 2.
  float* output;
  int64_t output_stride;
  int64_t pixels;
  int64_t channels;
  // For each vector of channels: the bias, then the taps of each line.
  const float* weights;
  Epilogue epilogue;  // Must fit in registers and have no residual.
  Lookahead* lookahead;
};

struct StemKernels {
  int64_t lanes;
  void (*convolve)(const StemRow& row);
};

}  // namespace oarlock::cpu
