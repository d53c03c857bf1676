// The sliding window of convolutions and pools.
#pragma once

#include "operators.hpp"

namespace oarlock::onnx {

inline constexpr const char* kWindowAttrs =
    "auto_pad: NOTSET|VALID|SAME_UPPER|SAME_LOWER = NOTSET, dilations: ints = [], "
    "kernel_shape: ints = [], pads: ints = [], strides: ints = []";

struct Window {
  // Takes the attributes as they are: `auto_pad` is left to the caller.
  Window(Node node, Value image, const Dims& kernel_dims);

  size_t axes() const { return kernel.size(); }
  int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  // Pads an axis by `total`, with an odd cell at the end or at the start.
  void split_padding(size_t axis, int64_t total, bool odd_at_end);
  Attrs attrs() const;

  Dims kernel, strides, dilations, pads;
  bool same = false;
};

// With `auto_pad` applied, for a convolution or a pool.
Window padded_window(Node node, Value image, const Dims& kernel_dims);
// The spatial dimensions of a filter.
Dims kernel_of(Value filter);
// An attribute with one entry below 2^31 for each of `count` axes. Empty means `fallback` for all.
Dims per_axis(Node node, const char* name, size_t count, int64_t fallback);

// Channels-first, with the node's attributes.
Value convolve(Node node, Value x, Value filter, Value bias);

}  // namespace oarlock::onnx
