// Operators that reorder or repeat elements in a fixed pattern.

#include "lowering/lod.hpp"
#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value flip(Value x, Ints axes) {
  if (rank_of(x) == 0) return x;
  for (const int64_t axis : axes) x = slice(x, axis, -1, kBeforeStart, -1);
  return x;
}

Value roll_axis(Value x, int64_t axis, const Size& shift) {
  const Size length = dim(x, axis);
  const Size cut = length - shift % larger(length, 1);
  return reshape_like(concat({slice(x, axis, cut, kEnd), slice(x, axis, 0, cut)}, axis), x);
}

Value roll(Op op) {
  Value x = op.operand(0);
  const Ints axes = op.ints_attr("axis");
  const Sizes shifts = sizes_of(op.operand(1), std::max<size_t>(axes.size(), 1));
  if (axes.empty()) return reshape_like(roll_axis(flatten(x), 0, shifts[0]), x);
  for (size_t i = 0; i < axes.size(); ++i) x = roll_axis(x, axes[i], shifts[i]);
  return x;
}

Value repeat_each(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = resolve_axis(op.int_attr("axis"), rank_of(x));
  Sizes repeats(x.rank() + 1, 1);
  repeats[axis + 1] = op.int_attr("repeats");
  return merge_axes(broadcast(unsqueeze(x, {axis + 1}), repeats), axis, axis + 2);
}

Value repeat_by_counts(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = op.int_attr("axis");
  const Value offsets = offsets_from_lengths(broadcast(flatten(op.operand(1)), {dim(x, axis)}));
  return gather(x, Sequences(offsets, Size(pick(offsets, 0, -1))).sequence, axis);
}

Value kron(Op op) {
  const int64_t rank = std::max(rank_of(op.operand(0)), rank_of(op.operand(1)));
  const Value x = raise_rank(op.operand(0), rank), y = raise_rank(op.operand(1), rank);
  Dims even, odd;
  Sizes sizes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    even.push_back(2 * axis);
    odd.push_back(2 * axis + 1);
    sizes.push_back(dim(x, axis) * dim(y, axis));
  }
  return reshape(unsqueeze(x, odd) * unsqueeze(y, even), sizes);
}

// The shuffles work channels-last, where their neighbours are after the passes.
Value pixel_shuffle(Op op) {
  const Value x = to_channels_last(op, op.operand(0), 2);
  const Size factor = positive_attr(op, "upscale_factor");
  const Size channels = dim(x, 3) / (factor * factor);
  const Value cells = transpose(split_axis(x, 3, {channels, factor, factor}), {0, 1, 4, 2, 5, 3});
  return from_channels_last(
      op, reshape(cells, {dim(cells, 0), dim(x, 1) * factor, dim(x, 2) * factor, channels}));
}

Value pixel_unshuffle(Op op) {
  const Value x = to_channels_last(op, op.operand(0), 2);
  const Size factor = positive_attr(op, "downscale_factor");
  const Value cells =
      reshape(x, {dim(x, 0), dim(x, 1) / factor, factor, dim(x, 2) / factor, factor, dim(x, 3)});
  return from_channels_last(op, merge_axes(transpose(cells, {0, 1, 3, 5, 2, 4}), 3, 6));
}

Value shuffle_channels(Value x, int64_t axis, int64_t groups) {
  require_rank(x, 4, "x");
  const Value grouped = split_axis(x, axis, {groups, dim(x, axis) / groups});
  return merge_axes(move_axis(grouped, axis, axis + 1), axis, axis + 2);
}

Value temporal_shift(Op op) {
  const Value x = op.operand(0);
  require_rank(x, 4, "x");
  const int64_t frames = positive_attr(op, "seg_num");
  const int64_t axis = is_channels_last(op) ? 4 : 2;
  const Value clips = split_axis(x, 0, {dim(x, 0) / frames, frames});
  const Value share = Term(dim(clips, axis)).as(DType::kF32) * op.float_attr("shift_ratio");
  const Size first(share), second(share * 2);
  const Value earlier = pad_axis(slice(clips, axis, 0, first), 1, 1, -1);
  const Value later = pad_axis(slice(clips, axis, first, second), 1, -1, 1);
  return reshape_like(concat({earlier, later, slice(clips, axis, second, kEnd)}, axis), x);
}

Patches patches_of(Op op, const Size& height, const Size& width) {
  return {height,
          width,
          ints_attr(op, "kernel_sizes", 2),
          ints_attr(op, "strides", 2),
          ints_attr(op, "dilations", 2),
          ints_attr(op, "paddings", 4)};
}

Value unfold(Op op) {
  const Value x = op.operand(0);
  require_rank(x, 4, "x");
  return merge_axes(patches_of(op, dim(x, 2), dim(x, 3)).read(x), 1, 3);
}

Value fold(Op op) {
  const Value x = op.operand(0);
  require_rank(x, 3, "x");
  const Dims size = ints_attr(op, "output_sizes", 2);
  const Patches patches = patches_of(op, size[0], size[1]);
  const Size channels = dim(x, 1) / dim(patches.cells, 0);
  const Value cells = flatten(patches.cells);
  const Value updates = transpose(reshape(x, {dim(x, 0), channels, dim(cells, 0)}), {2, 0, 1});
  const Value zeros = filled(x.dtype(), {product(patches.padded), dim(x, 0), channels}, 0);
  const Value sums = transpose(scatter_rows(zeros, cells, updates, "add"), {1, 2, 0});
  const Dims& pads = patches.pads;
  const Value rows =
      slice(split_axis(sums, 2, patches.padded), 2, pads[0], Size(pads[0]) + size[0]);
  return slice(rows, 3, pads[1], Size(pads[1]) + size[1]);
}

bool frames_first_axis(Op op) {
  const int64_t axis = op.int_attr("axis");
  require(axis == 0 || axis == -1, "axis must be 0 or -1, not ", axis);
  return axis == 0;
}

// The position of each sample of each frame: [frames, length] on the first axis, else transposed.
Value frame_samples(Op op, const Size& length, const Size& frames) {
  const Value starts = iota(frames) * positive_attr(op, "hop_length");
  return frames_first_axis(op) ? unsqueeze(starts, {1}) + iota(length)
                               : unsqueeze(iota(length), {1}) + starts;
}

Value frame(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = op.int_attr("axis"), length = positive_attr(op, "frame_length");
  const Size frames = (dim(x, axis) - length) / positive_attr(op, "hop_length") + 1;
  return gather(x, frame_samples(op, length, frames), axis);
}

Value overlap_add(Op op) {
  const Value x = op.operand(0);
  const bool first = frames_first_axis(op);
  const Size frames = dim(x, first ? 0 : -1), length = dim(x, first ? 1 : -2);
  const int64_t axis = first ? 0 : rank_of(x) - 2;
  const Value samples = move_axis(merge_axes(x, axis, axis + 2), axis, 0);
  const Size total = (frames - 1) * op.int_attr("hop_length") + length;
  const Value zeros = filled(x.dtype(), joined({total}, dims(samples, 1)), 0);
  return move_axis(scatter_rows(zeros, flatten(frame_samples(op, length, frames)), samples, "add"),
                   0, axis);
}

}  // namespace

void add_rearrangement(Operators& ops) {
  ops.add("frame", "x; frame_length: int, hop_length: int, axis: int = -1",
          "Overlapping frames of a signal.", frame);
  ops.add("overlap_add", "x; hop_length: int, axis: int = -1",
          "Adds overlapping frames into a signal.", overlap_add);
  ops.add("transpose", "x; perm: ints", "Reorders axes.",
          [](Op op) { return transpose(op.operand(0), op.ints_attr("perm")); });
  ops.add("flip", "x; axis: ints", "Reverses axes.",
          [](Op op) { return flip(op.operand(0), op.ints_attr("axis")); });
  ops.add("reverse", "x, axis", "Reverses axes.",
          [](Op op) { return flip(op.operand(0), fixed_ints(op.operand(1), "axis")); });
  ops.add("roll", "x, shifts; axis: ints = []", "Shifts with wrap-around.", roll);
  ops.add("repeat_interleave", "x; repeats: int, axis: int, output_size: int = -1",
          "Repeats each position of an axis.", repeat_each);
  ops.add("repeat_interleave_with_tensor_index", "x, repeats; axis: int, output_size: int = -1",
          "Repeats each position by its own count.", repeat_by_counts);
  ops.add("kron", "x, y", "The Kronecker product.", kron);
  constexpr std::string_view kLayout = R"(, data_format: string = "NCHW")";
  ops.add("pixel_shuffle", cat("x; upscale_factor: int = 1", kLayout),
          "Moves channels into blocks of pixels.", pixel_shuffle);
  ops.add("pixel_unshuffle", cat("x; downscale_factor: int = 1", kLayout),
          "Moves blocks of pixels into channels.", pixel_unshuffle);
  ops.add("channel_shuffle", cat("x; groups: int", kLayout), "Interleaves groups of channels.",
          [](Op op) {
            return shuffle_channels(op.operand(0), is_channels_last(op) ? 3 : 1,
                                    positive_attr(op, "groups"));
          });
  ops.add("shuffle_channel", "x; group: int = 1", "Interleaves groups of channels.",
          [](Op op) { return shuffle_channels(op.operand(0), 1, positive_attr(op, "group")); });
  ops.add("temporal_shift", cat("x; seg_num: int, shift_ratio: float = 0.25", kLayout),
          "Takes some channels from the frames before and after.", temporal_shift);
  constexpr std::string_view kWindow =
      "kernel_sizes: ints, strides: ints, paddings: ints, dilations: ints";
  ops.add("unfold", cat("x; ", kWindow), "An image's patches, as columns.", unfold);
  ops.add("fold", cat("x; output_sizes: ints, ", kWindow), "Adds patches into an image.", fold);
}

}  // namespace oarlock::paddle
