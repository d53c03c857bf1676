#include "lowering/window.hpp"

namespace oarlock::paddle {

Value to_channels_last(Op op, Value x, int64_t spatial_axes) {
  require_rank(x, spatial_axes + 2, "the input");
  return is_channels_last(op) ? x : move_axis(x, 1, -1);
}

Value from_channels_last(Op op, Value y) { return is_channels_last(op) ? y : move_axis(y, -1, 1); }

Window::Window(Op op, size_t spatial_axes)
    : strides(ints_attr(op, "strides", spatial_axes)),
      dilations(Dims::filled(spatial_axes, 1)),
      pads(Dims::filled(2 * spatial_axes, 0)) {
  const Attr algorithm = op.attr("padding_algorithm");
  same = algorithm && algorithm.as_string() == "SAME";
  // Paddle drops the dilation under SAME.
  if (op.attr("dilations") && !same) dilations = ints_attr(op, "dilations", spatial_axes);
  if (algorithm && algorithm.as_string() != "EXPLICIT") return;

  const Ints given = op.ints_attr("paddings");
  const bool in_pairs = given.size() == 2 * spatial_axes;
  require(in_pairs || given.size() == spatial_axes, "paddings must have ", spatial_axes, " or ",
          2 * spatial_axes, " elements, not ", given.size());
  for (size_t axis = 0; axis < spatial_axes; ++axis) {
    pads[axis] = given[in_pairs ? 2 * axis : axis];
    pads[spatial_axes + axis] = given[in_pairs ? 2 * axis + 1 : axis];
  }
}

Attrs Window::attrs(Attrs others) const {
  others.insert(others.end(),
                {{"strides", strides}, {"dilations", dilations}, {"pads", pads}, {"same", same}});
  return others;
}

Patches::Patches(const Size& height, const Size& width, const Dims& kernel, const Dims& strides,
                 const Dims& dilations, const Dims& pads)
    : pads(pads), padded{height + pads[0] + pads[2], width + pads[1] + pads[3]} {
  const auto taps_by_windows = [&](size_t axis) {
    require(kernel[axis] > 0 && dilations[axis] > 0, "kernel sizes and dilations must be positive");
    const Size reach = (Size(kernel[axis]) - 1) * dilations[axis] + 1;
    const Size windows = (padded[axis] - reach) / strides[axis] + 1;
    return unsqueeze(iota(kernel[axis]) * dilations[axis], {1}) + iota(windows) * strides[axis];
  };
  const Value grid =
      unsqueeze(taps_by_windows(0) * padded[1], {1, 3}) + unsqueeze(taps_by_windows(1), {0, 2});
  cells = merge_axes(merge_axes(grid, 2, 4), 0, 2);
}

Value Patches::read(Value x) const {
  x = pad_axis(pad_axis(x, 2, pads[0], pads[2]), 3, pads[1], pads[3]);
  return gather(merge_axes(x, 2, 4), cells, 2);
}

}  // namespace oarlock::paddle
