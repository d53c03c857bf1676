#include "ops/window.hpp"

#include <algorithm>

namespace oarlock::gpu {
namespace {

Ints entries(sdk::Op op, const char* name, size_t count, int64_t lowest) {
  const Ints values = op.ints_attr(name);
  const auto fits = [&](int64_t value) { return value >= lowest && value <= INT32_MAX; };
  sdk::require(values.size() == count && std::ranges::all_of(values, fits), name, " must be ",
               count, " numbers from ", lowest, " to ", INT32_MAX, ", but is ", values);
  return values;
}

}  // namespace

Window::Window(sdk::Op op, size_t axes, bool is_transposed)
    : is_transposed(is_transposed),
      is_same(op.bool_attr("same")),
      strides(entries(op, "strides", axes, 1)),
      dilations(entries(op, "dilations", axes, 1)) {
  if (is_same) return;
  pads = entries(op, "pads", 2 * axes, 0);
  if (is_transposed) output_padding = entries(op, "output_padding", axes, 0);
}

int64_t Window::output_size(size_t axis, int64_t input, int64_t taps) const {
  check_count(greater(input, taps), "an axis");
  const int64_t stride = strides[axis];
  if (is_same) return is_transposed ? input * stride : divide_up(input, stride);
  const int64_t extent = (taps - 1) * dilations[axis] + 1;
  const int64_t padding = pads[axis] + pads[axis + strides.size()];
  if (is_transposed) {
    const int64_t output = (input - 1) * stride + extent + output_padding[axis] - padding;
    sdk::require(output >= 0, "the pads ", Ints(pads), " crop more than axis ", axis + 1, " gives");
    return output;
  }
  sdk::require(input + padding >= extent, "the image is too small: with its padding, axis ",
               axis + 1, " has ", input + padding, " cells, and the window spans ", extent);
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
