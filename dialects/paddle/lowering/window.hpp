// Image layouts and sliding windows.
#pragma once

#include "lowering/operands.hpp"

namespace oarlock::paddle {

// Between the layout in the operation's `data_format` and that of the `tensor` dialect.
Value to_channels_last(Op op, Value x, int64_t spatial_axes);
Value from_channels_last(Op op, Value y);

// Reads `strides`, `paddings`, and where they exist `dilations` and `padding_algorithm`.
struct Window {
  Window(Op op, size_t spatial_axes);
  // As the `tensor` dialect names them, after `others`.
  Attrs attrs(Attrs others) const;

  Dims strides, dilations;
  Dims pads;  // Every start, then every end.
  bool same = false;
};

// The windows of an [N, C, H, W] image, as tables of pixels.
struct Patches {
  // `pads` is top, left, bottom, right.
  Patches(const Size& height, const Size& width, const Dims& kernel, const Dims& strides,
          const Dims& dilations, const Dims& pads);
  // [N, C, taps, windows].
  Value read(Value x) const;

  Dims pads;
  Sizes padded;  // Height and width.
  Value cells;   // [taps, windows]: positions in the flattened, padded image.
};

}  // namespace oarlock::paddle
