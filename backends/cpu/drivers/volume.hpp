// A dense or pitched channels-last image, always with three spatial axes.
#pragma once

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::cpu {

struct Volume {
  static constexpr int kAxes = 3;

  int64_t batch, channels;
  int first_axis;  // The axes before it are of size 1, and are not in the tensor.
  int64_t sizes[kAxes];
  int64_t strides[kAxes];
  int64_t image_stride;

  explicit Volume(sdk::Tensor tensor)
      : batch(tensor.dim(0)),
        channels(tensor.dim(-1)),
        first_axis(kAxes + 2 - static_cast<int>(tensor.rank())),
        image_stride(tensor.pitch()) {
    for (int axis = kAxes; axis-- > 0;) {
      sizes[axis] = axis < first_axis ? 1 : tensor.dim(axis - first_axis + 1);
      strides[axis] = image_stride;
      image_stride *= sizes[axis];
    }
  }

  // Rows run along the last spatial axis, and are numbered through the whole batch.
  int64_t row_count() const { return batch * sizes[0] * sizes[1]; }
  int64_t image_of(int64_t row) const { return row / (sizes[0] * sizes[1]); }
  int64_t plane_of(int64_t row) const { return row / sizes[1] % sizes[0]; }
};

}  // namespace oarlock::cpu
