// Kernels in which each channel of an output pixel depends on that channel of a few input pixels.
#pragma once

#include "device/image.hpp"

namespace oarlock::gpu {

// A thread has one item: an element, or with `in_quads` four aligned f32.
struct PixelMap {
  Source x;
  Target y;
  ImageStrides x_strides, y_strides;
  int inputs[kSpatialAxes] = {};
  PixelGrid outputs;
  Divisor items_per_pixel;
  int count = 0;
  bool in_quads = false;
};

struct Pooling : PixelMap {
  WindowAxis window[kSpatialAxes];  // Unless adaptive.
  bool is_adaptive = false;
  bool is_max = false;
  bool counts_padding = false;
  double empty_max = 0;
};

enum class Interpolation { kNearest, kLinear, kCubic };

struct Resizing : PixelMap {
  Interpolation interpolation = Interpolation::kNearest;
  int first_axis = 0;  // The image's own axes start here.
  float ratios[kSpatialAxes] = {};
  float centre = 0;
  float rounding = 0;
  int unit_bytes = 0;  // Of an item of `kNearest`, which takes any dtype.
};

enum class GridPadding { kZeros, kBorder, kReflection };

struct GridSampling : PixelMap {
  Source grid;  // Dense.
  int first_axis = 0;
  bool is_nearest = false;
  bool aligns_corners = false;
  GridPadding padding = GridPadding::kZeros;
};

void launch_pooling(Stream& stream, const Pooling& pooling);
void launch_resizing(Stream& stream, const Resizing& resizing);
void launch_grid_sampling(Stream& stream, const GridSampling& sampling);

}  // namespace oarlock::gpu
