// Depthwise convolution of a block of pixels, with channels in the lanes.
#pragma once

#include <cstdint>

#include "micro/epilogue.hpp"
#include "micro/isa.hpp"
#include "micro/lookahead.hpp"

namespace oarlock::cpu {

struct DepthwiseBlock;

// Columns [column, column + pixels) of every row of the block.
struct DepthwiseStrip {
  int64_t column;
  int64_t pixels;
  // Of the strip's inputs; the others are padding.
  int64_t first_real;
  int64_t last_real;
  int64_t first_channel;
  int64_t last_channel;
};

// Faster code for one width and stride of window. Either may be null.
struct SlidingStrips {
  void (*whole_vectors)(const DepthwiseBlock& block, const DepthwiseStrip& strip) = nullptr;
  void (*part_vectors)(const DepthwiseBlock& block, const DepthwiseStrip& strip) = nullptr;
};

// Each is in depthwise_TAPS_STRIDE.cpp.
template <int kTaps, int kStride>
struct SlidingKernels : SlidingStrips {};

// Row pointers address channel 0 of the block's first column, and strides count floats.
struct DepthwiseBlock {
  // `kernel_height` for each output row. Null stands for padding.
  const float* const* input_rows;
  int64_t input_stride;
  // The block's input columns outside this range are padding.
  int64_t first_real_column;
  int64_t last_real_column;
  float* const* output_rows;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
  int64_t first_channel;  // A multiple of the lanes.
  int64_t last_channel;
  int64_t kernel_height;
  int64_t kernel_width;
  bool rows_overlap;  // Each output row reads the inputs of the one before, moved down by one.
  int64_t column_stride;
  int64_t column_dilation;
  // For each vector of channels: the bias, then every tap.
  const float* weights;
  Epilogue epilogue;  // Must fit in registers and have no residual.
  Lookahead* lookahead;
  SlidingStrips sliding;
};

struct DepthwiseKernels {
  int64_t lanes;
  void (*convolve)(const DepthwiseBlock& block);
};

}  // namespace oarlock::cpu
