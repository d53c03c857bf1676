#include "lowering/window.hpp"

#include <algorithm>

namespace oarlock::onnx {

Dims per_axis(Node node, const char* name, size_t count, int64_t fallback) {
  const Ints given = node.ints_attr(name);
  if (given.empty()) return Dims::filled(count, fallback);
  const auto fits = [&](int64_t entry) { return entry >= fallback && entry <= INT32_MAX; };
  require(given.size() == count && std::ranges::all_of(given, fits), "'", name, "' must have ",
          count, " entries from ", fallback, " to 2^31, but is ", given);
  return given;
}

Window::Window(Node node, Value image, const Dims& kernel_dims) : kernel(kernel_dims) {
  require(image.rank() == axes() + 2, "a window of ", Ints(kernel), " does not fit ", image.type());
  if (axes() < 1 || axes() > 3) unsupported("images must have one to three spatial axes");
  strides = per_axis(node, "strides", axes(), 1);
  dilations = per_axis(node, "dilations", axes(), 1);
  pads = node.string_attr("auto_pad") == "NOTSET" ? per_axis(node, "pads", 2 * axes(), 0)
                                                  : Dims::filled(2 * axes(), 0);
}

void Window::split_padding(size_t axis, int64_t total, bool odd_at_end) {
  pads[axis] = odd_at_end ? total / 2 : total - total / 2;
  pads[axes() + axis] = total - pads[axis];
}

Attrs Window::attrs() const {
  return {{"strides", strides}, {"dilations", dilations}, {"pads", pads}, {"same", same}};
}

Window padded_window(Node node, Value image, const Dims& kernel_dims) {
  Window window(node, image, kernel_dims);
  const std::string_view mode = node.string_attr("auto_pad");
  if (!mode.starts_with("SAME")) return window;
  for (size_t axis = 0; axis < window.axes(); ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t length = stride == 1 ? 1 : image.dims()[axis + 2];
    if (length == kUnknownDim) {
      if (mode == "SAME_LOWER") unsupported("SAME_LOWER with a stride needs a fixed image size");
      window.same = true;
    }
    const int64_t total = window.extent(axis) - ((length + stride - 1) % stride + 1);
    window.split_padding(axis, std::max<int64_t>(total, 0), mode == "SAME_UPPER");
  }
  return window;
}

Dims kernel_of(Value filter) {
  Dims kernel;
  for (int64_t axis = 2; axis < rank_of(filter); ++axis) {
    kernel.push_back(fixed_dim(filter, axis, "the kernel's size"));
    require(kernel.back() <= INT32_MAX, "the filter ", filter.type(), " is too large");
  }
  return kernel;
}

Value convolve(Node node, Value x, Value filter, Value bias) {
  Attrs attrs = padded_window(node, x, kernel_of(filter)).attrs();
  attrs.push_back({"groups", node.int_attr("group")});
  return channels_first(emit("conv", {channels_last(x), channels_last(filter), bias}, attrs));
}

}  // namespace oarlock::onnx
