// Convolutions and matrix products, which are all one thing here: for each of a batch of products,
// a row is an output pixel, a column an output channel, and the depth runs over taps and then over
// input channels. A convolution's batch is its groups.
#pragma once

#include "device/image.hpp"
#include "device/opcode.hpp"

namespace oarlock::gpu {

// One number for each channel, or with a stride of 0 one for all. Absent if `data` is null.
struct PerChannel {
  const float* data = nullptr;
  int stride = 0;
};

// One number for each channel of each image.
struct Gate {
  const float* data = nullptr;
  int image_stride = 0;
};

// y = activation((sum + bias) * gate + residual) * scale + shift, or with the residual last.
struct Epilogue {
  PerChannel bias, slope, scale, shift;
  Gate gate;
  const float* residual = nullptr;
  ImageStrides residual_strides;
  int repeat_bits[kSpatialAxes] = {};  // Each residual pixel serves 2^bits along an axis.
  bool residual_last = false;
  Activation activation;
};

// A transposed convolution as an ordinary one whose columns hold a block of output pixels.
struct PixelShuffle {
  bool is_used = false;
  PixelGrid block;
  int crop[kSpatialAxes] = {};
  int output[kSpatialAxes] = {};
};

struct Layer {
  int batches = 1, rows = 0, columns = 0, depth = 0;
  Nest<3> batch;  // x, weights, y.
  PixelGrid row_pixels;
  PixelGrid taps;
  Divisor input_channels;   // Of one group.
  Divisor output_channels;  // Of one group.
  bool is_grouped = false;

  Source x;
  ImageStrides x_strides;
  WindowAxis window[kSpatialAxes];
  Gate input_gate;  // Only on a pointwise layer of one group.
  Source weights;
  int weight_depth_stride = 0, weight_column_stride = 0;
  Target y;
  ImageStrides y_strides;
  PixelShuffle shuffle;
  Epilogue epilogue;

  // Whether four neighbouring channels can be read or written at once. The last also covers the
  // gate and the residual.
  bool x_in_quads = false, weights_in_quads = false, y_in_quads = false;
};

struct TileShape {
  int rows, columns;
  int depth;  // Of one step.
  // Each thread sums this many rows and columns, over one of `slices` parts of a step's depth.
  int thread_rows, thread_columns, slices;
  int resident_blocks;  // That a multiprocessor must have registers for.

  constexpr int threads() const { return rows / thread_rows * columns / thread_columns * slices; }
};

inline constexpr TileShape kTileShapes[] = {{128, 64, 16, 8, 8, 1, 3},
                                            {64, 64, 32, 8, 4, 2, 2},
                                            {128, 32, 16, 8, 4, 1, 4},
                                            {128, 16, 16, 4, 4, 1, 4},
                                            {32, 32, 64, 4, 4, 4, 3}};

struct Tiling {
  int shape = 0;
  // Blocks that share the depth of one tile, and the steps of each.
  int splits = 1;
  int steps = 0;
  // Room for `splits` copies of every tile, if there are several.
  float* partial_sums = nullptr;
};

// f32 only.
void launch_gemm(Stream& stream, const Layer& layer, const Tiling& tiling);
// f32 in quads, with one channel to a group, two spatial axes and weights as [taps, channels].
void launch_depthwise(Stream& stream, const Layer& layer, int multiprocessors);
// Any dtype and window, with a thread for each element. Only f32 has more epilogue than `bias`.
void launch_direct(Stream& stream, const Layer& layer, Source bias, bool is_transposed);

}  // namespace oarlock::gpu
