// Attention in one launch, without the scores ever reaching the device's memory.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

template <class Float>
struct StridedMatrix {
  Float* data = nullptr;
  int row_stride = 0;
  int column_stride = 0;

  GPU_HOST_DEVICE Float& at(int start, int row, int column) const {
    return data[start + row * row_stride + column * column_stride];
  }
};

struct Attention {
  static constexpr int kMaxDepth = 128;  // Of keys and of values.

  StridedMatrix<const float> q, k, v, mask;
  StridedMatrix<float> y;
  Nest<5> heads;  // In the order above.
  int queries = 0, keys = 0, depth = 0, value_depth = 0;
  float scale = 1;
};

void launch_attention(Stream& stream, const Attention& attention);

}  // namespace oarlock::gpu
