// Kernels see every image as [images, depth, height, width, channels]. Missing axes have size 1.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

inline constexpr int kSpatialAxes = 3;

struct Pixel {
  int image;
  int place[kSpatialAxes];
};

struct ImageStrides {
  int image = 0;
  int place[kSpatialAxes] = {};
  int channel = 0;

  GPU_HOST_DEVICE int offset(const Pixel& pixel, int channel_index = 0) const {
    return pixel.image * image + pixel.place[0] * place[0] + pixel.place[1] * place[1] +
           pixel.place[2] * place[2] + channel_index * channel;
  }
};

// Numbers the pixels of a batch in order.
struct PixelGrid {
  Divisor sizes[kSpatialAxes];

  GPU_HOST_DEVICE Pixel pixel(int index) const {
    const int x = sizes[2].peel(index);
    const int y = sizes[1].peel(index);
    const int z = sizes[0].peel(index);
    return {index, {z, y, x}};
  }
};

// Output o and tap t read input o * stride + t * dilation - pad_start.
struct WindowAxis {
  int input = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int64_t pad_start = 0;
  int64_t pad_end = 0;
};

}  // namespace oarlock::gpu
