// The window attributes of convolutions and pools.
#pragma once

#include "oarlock/sdk/ir.hpp"
#include "ops/tensors.hpp"

namespace oarlock::gpu {

struct Window {
  Window() = default;
  Window(sdk::Op op, bool is_transposed);

  // Of a convolution.
  int64_t output_size(size_t axis, int64_t input, int64_t taps) const;
  WindowAxis resolve(size_t axis, int64_t input, int64_t taps, int64_t output) const;

  bool is_transposed = false;
  bool is_same = false;
  Dims strides, dilations;
  Dims pads, output_padding;  // Empty with `is_same`.
};

}  // namespace oarlock::gpu
