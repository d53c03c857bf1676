#include "ops/window.hpp"

namespace oarlock::gpu {

Window::Window(sdk::Op op, bool is_transposed)
    : is_transposed(is_transposed),
      is_same(op.bool_attr("same")),
      strides(op.ints_attr("strides")),
      dilations(op.ints_attr("dilations")) {
  if (is_same) return;
  pads = op.ints_attr("pads");
  if (is_transposed) output_padding = op.ints_attr("output_padding");
}

int64_t Window::output_size(size_t axis, int64_t input, int64_t taps) const {
  const int64_t stride = strides[axis];
  if (is_same) return is_transposed ? input * stride : divide_up(input, stride);
  const int64_t extent = (taps - 1) * dilations[axis] + 1;
  const int64_t padding = pads[axis] + pads[axis + strides.size()];
  if (is_transposed) return (input - 1) * stride + extent + output_padding[axis] - padding;
  return (input + padding - extent) / stride + 1;
}

WindowAxis Window::resolve(size_t axis, int64_t input, int64_t taps, int64_t output) const {
  WindowAxis resolved{static_cast<int>(input), static_cast<int>(taps),
                      static_cast<int>(strides[axis]), static_cast<int>(dilations[axis])};
  if (is_same) {
    const int64_t reach =
        ((is_transposed ? input : output) - 1) * strides[axis] + (taps - 1) * dilations[axis] + 1;
    const int64_t padding = greater<int64_t>(reach - (is_transposed ? output : input), 0);
    resolved.pad_start = padding / 2;
    resolved.pad_end = padding - padding / 2;
  } else {
    resolved.pad_start = pads[axis];
    resolved.pad_end = pads[axis + strides.size()];
  }
  return resolved;
}

}  // namespace oarlock::gpu
