// Reading, writing and padding rectangular parts of a tensor.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

struct Bounds {
  Dims axes;
  Sizes starts, ends, steps;

  Bounds(Op op, Value start_list, Value end_list, Value step_list) {
    for (const int64_t axis : op.ints_attr("axes")) {
      axes.push_back(resolve_axis(axis, rank_of(op.operand(0))));
    }
    starts = sizes_of(start_list, axes.size());
    ends = sizes_of(end_list, axes.size());
    steps = step_list ? sizes_of(step_list, axes.size()) : Sizes(axes.size(), 1);
  }

  // Python's x[-1] arrives as -1:0.
  void mend_last_position(Ints dropped) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (contains(dropped, axes[i])) ends[i] = if_equal(starts[i], -1, kEnd, ends[i]);
    }
  }

  Value read(Value x) const {
    if (axes.empty()) return x;
    return emit("slice", {x, pack(starts), pack(ends), pack(steps)}, {{"axes", axes}});
  }
};

Value read_slice(Op op, Bounds bounds) {
  const Value x = op.operand(0);
  const Dims dropped = resolve_axes(op.ints_attr("decrease_axis"), rank_of(x));
  bounds.mend_last_position(dropped);
  return squeeze(bounds.read(x), dropped);
}

Value strided_slice(Op op) {
  return Bounds(op, op.operand(1), op.operand(2), op.operand(3)).read(op.operand(0));
}

// `values` broadcasts against the slice as Python sees it, without its dropped axes and with its
// new ones. This lines it up with the axes of `x`.
Value align_update(Op op, Value values, const Dims& dropped) {
  constexpr int64_t kNewAxis = -1;
  const int64_t rank = rank_of(op.operand(0));
  const Ints added = op.ints_attr("none_axes");
  Dims seen;
  for (int64_t axis = 0; axis <= rank; ++axis) {
    for (const int64_t position : added) {
      if (std::min(position, rank) == axis) seen.push_back(kNewAxis);
    }
    if (axis < rank && !contains(dropped, axis)) seen.push_back(axis);
  }
  while (seen.size() < values.rank()) seen.insert(0, kNewAxis);
  Dims spare;
  for (int64_t axis = 0; axis < std::ssize(seen); ++axis) {
    if (seen[axis] == kNewAxis) spare.push_back(axis);
  }
  return unsqueeze(squeeze(raise_rank(values, std::ssize(seen)), spare), dropped);
}

Value write_slice(Op op, Value values, size_t first_bound) {
  const Value x = op.operand(0);
  Bounds bounds(op, op.operand(first_bound), op.operand(first_bound + 1),
                op.operand(first_bound + 2));
  const Dims dropped = resolve_axes(op.ints_attr("decrease_axes"), rank_of(x));
  bounds.mend_last_position(dropped);
  const Value update = align_update(op, cast(values, x.dtype()), dropped);
  if (bounds.axes.empty()) return broadcast_like(update, x);
  return emit("update_slice",
              {x, update, pack(bounds.starts), pack(bounds.ends), pack(bounds.steps)},
              {{"axes", bounds.axes}});
}

Value set_value(Op op) {
  const Attr values = op.attr("values");
  const DType dtype = op.operand(0).dtype();
  const Dims shape = op.ints_attr("shape");
  return write_slice(op,
                     values.kind() == OAR_ATTR_INTS ? constant(dtype, shape, values.as_ints())
                                                    : constant(dtype, shape, values.as_floats()),
                     1);
}

Value crop(Op op) {
  Value x = op.operand(0);
  const Sizes sizes = sizes_of(op.operand(1), x.rank());
  const bool has_offsets = int_tensor(op.operand(2)).dim(0) != 0;
  const Sizes offsets = has_offsets ? sizes_of(op.operand(2), x.rank()) : Sizes(x.rank(), 0);
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    x = slice(x, axis, offsets[axis], if_equal(sizes[axis], -1, kEnd, offsets[axis] + sizes[axis]));
  }
  return x;
}

Value pad(Op op) {
  const Value x = op.operand(0);
  const Dims pairs = ints_attr(op, "paddings", 2 * rank_of(x));
  Dims pads = pairs;
  for (size_t i = 0; i < pairs.size(); ++i) pads[i % 2 * x.rank() + i / 2] = pairs[i];
  return emit("pad", {x, builder().ints(pads), scalar_of(op.operand(1), x.dtype())});
}

Value pad3d(Op op) {
  Value x = op.operand(0);
  require_rank(x, 5, "x");
  const Sizes pairs = sizes_of(op.operand(1), 6);
  const size_t width_axis = is_channels_last(op) ? 3 : 4;
  Sizes pads(10, 0);
  for (size_t i = 0; i < pairs.size(); ++i) pads[i % 2 * 5 + width_axis - i / 2] = pairs[i];

  // Images are padded as volumes of depth 1. Padding the image itself lets passes fold the pad into
  // a convolution, or keep it channels-last.
  Dims units;
  if (const Op raised = x.producer("tensor.unsqueeze")) {
    const Dims axes = resolve_axes(raised.ints_attr("axes"), 5);
    Sizes kept;
    for (int64_t i = 0; i < 10; ++i) {
      if (!contains(axes, i % 5) || !pads[i].is(0)) kept.push_back(pads[i]);
    }
    if (kept.size() == 2 * raised.operand(0).rank()) {
      units = axes;
      pads = kept;
      x = raised.operand(0);
    }
  }

  const std::string_view mode = op.string_attr("mode");
  const Value fill = mode == "constant" ? Term(op.float_attr("pad_value")).as(x.dtype()) : Value();
  const std::string_view kind = mode == "replicate" ? "edge" : mode == "circular" ? "wrap" : mode;
  return unsqueeze(emit("pad", {x, pack(pads), fill}, {{"mode", kind}}), units);
}

}  // namespace

void add_slicing(Operators& ops) {
  ops.add("slice",
          "input, starts, ends; axes: ints, infer_flags: ints = [], decrease_axis: ints = []",
          "Bounds clamp, and `decrease_axis` is dropped.",
          [](Op op) { return read_slice(op, Bounds(op, op.operand(1), op.operand(2), {})); });
  ops.add("strided_slice", "x, starts, ends, strides; axes: ints", "A slice with steps.",
          strided_slice);
  constexpr std::string_view kAxes = "axes: ints, decrease_axes: ints = [], none_axes: ints = []";
  ops.add("set_value", cat("x, starts, ends, steps; ", kAxes, ", shape: ints = [], values: any"),
          "`x` with listed values written to a slice.", set_value);
  ops.add("set_value_with_tensor", cat("x, values, starts, ends, steps; ", kAxes),
          "`x` with a tensor written to a slice.",
          [](Op op) { return write_slice(op, op.operand(1), 2); });
  ops.add("crop", "x, shape, offsets", "A part of this shape; -1 takes the rest.", crop);
  ops.add("pad", "x, pad_value; paddings: ints", "Pads each axis with a value.", pad);
  ops.add("pad3d",
          R"(x, paddings; mode: constant|reflect|replicate|circular = "constant", )"
          R"(pad_value: float = 0, data_format: string = "NCDHW")",
          "Pads width, height and depth.", pad3d);
}

}  // namespace oarlock::paddle
