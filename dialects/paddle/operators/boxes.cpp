// Decoding boxes from a detector's predictions, and sharing them among pyramid levels.

#include <numbers>

#include "lowering/lod.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// A box's last axis is a pair of pairs: two corners, or a centre and a size.
Value first_pair(Value boxes) { return slice(boxes, -1, 0, 2); }
Value second_pair(Value boxes) { return slice(boxes, -1, 2, 4); }

Results yolo_box(Op op) {
  Value x = op.operand(0);
  require_rank(x, 4, "x");
  const DType dtype = x.dtype();
  const int64_t count = std::ssize(op.ints_attr("anchors")) / 2;
  const Size classes = positive_attr(op, "class_num");
  const Sizes cells = dims(x, 2);
  Value quality;
  if (op.bool_attr("iou_aware")) {
    quality = unsqueeze(apply("sigmoid", slice(x, 1, 0, count)), {-1});
    x = slice(x, 1, count, kEnd);
  }
  const Value fields = move_axis(split_axis(x, 1, {count, classes + 5}), 2, -1);
  Value confidence = apply("sigmoid", slice(fields, -1, 4, 5));
  if (quality) {
    const double share = op.float_attr("iou_aware_factor");
    confidence = power(confidence, 1 - share) * power(quality, share);
  }

  const Value image =
      cast(unsqueeze(slice(op.operand(1), 1, -1, kBeforeStart, -1), {1, 2, 3}), dtype);
  const Value grid_size = cast(pack({cells[1], cells[0]}), dtype);
  const Value grid = stack({broadcast(iota(cells[1], dtype), cells),
                            broadcast(unsqueeze(iota(cells[0], dtype), {1}), cells)},
                           -1);
  const double stretch = op.float_attr("scale_x_y");
  const Value centre = (grid + apply("sigmoid", first_pair(fields)) * stretch - (stretch - 1) / 2) *
                       image / grid_size;
  const Value anchors = constant(dtype, {count, 1, 1, 2}, op.ints_attr("anchors"));
  const Value half = apply("exp", second_pair(fields)) * anchors * image /
                     (grid_size * op.int_attr("downsample_ratio")) / 2;
  Value low = centre - half, high = centre + half;
  if (op.bool_attr("clip_bbox")) {
    low = maximum(low, 0);
    high = minimum(high, image - 1);
  }

  const Value dropped = less(confidence, op.float_attr("conf_thresh"));
  const Value scores = confidence * apply("sigmoid", slice(fields, -1, 5, kEnd));
  return {merge_axes(select(dropped, 0, concat({low, high}, -1)), 1, 4),
          merge_axes(select(dropped, 0, scores), 1, 4)};
}

Value box_coder(Op op) {
  Value priors = op.operand(0), variance = op.operand(1), targets = op.operand(2);
  const bool encodes = op.string_attr("code_type") == "encode_center_size";
  if (!encodes && op.int_attr("axis") == 1) {
    priors = unsqueeze(priors, {1});
    if (variance) variance = unsqueeze(variance, {1});
  }
  if (!variance) {
    const Floats listed = op.floats_attr("variance");
    variance =
        listed.empty() ? filled(priors.dtype(), {4}, 1) : constant(priors.dtype(), {4}, listed);
  }
  const int pixel = op.bool_attr("box_normalized") ? 0 : 1;
  const Value size = second_pair(priors) - first_pair(priors) + pixel;
  const Value centre = first_pair(priors) + size / 2;

  if (encodes) {
    targets = unsqueeze(targets, {1});
    const Value low = first_pair(targets), high = second_pair(targets);
    const Value growth = apply("log", apply("abs", (high - low + pixel) / size));
    return concat({((low + high) / 2 - centre) / size, growth}, -1) / variance;
  }
  const Value deltas = raise_rank(targets, 3) * variance;
  const Value moved = first_pair(deltas) * size + centre;
  const Value half = apply("exp", second_pair(deltas)) * size / 2;
  return concat({moved - half, moved + half - pixel}, -1);
}

Value box_clip(Op op) {
  const Value boxes = op.operand(0), info = op.operand(1);
  require_rank(info, 2, "im_info");
  const Value limits =
      round_ties_away(gather(info, builder().ints({1, 0, 1, 0}), 1) / slice(info, 1, 2, 3)) - 1;
  const Value offsets = find_offsets(boxes);
  const Value limit = offsets ? gather(limits, Sequences(boxes).sequence, 0) : limits;
  return maximum(minimum(boxes, unsqueeze(limit, axis_range(1, rank_of(boxes) - 1))), 0);
}

Value iou_similarity(Op op) {
  const Value x = unsqueeze(op.operand(0), {1}), y = op.operand(1);
  const int pixel = op.bool_attr("box_normalized") ? 0 : 1;
  const auto area = [&](Value boxes) {
    return reduce(second_pair(boxes) - first_pair(boxes) + pixel, "prod", {-1});
  };
  const Value sides =
      minimum(second_pair(x), second_pair(y)) - maximum(first_pair(x), first_pair(y));
  const Value shared = reduce(maximum(sides + pixel, 0), "prod", {-1});
  return shared / (area(x) + area(y) - shared + 1e-10);
}

Results distribute_fpn_proposals(Op op) {
  const Value boxes = op.operand(0), counts = op.operand(1);
  require_rank(boxes, 2, "fpn_rois");
  const int64_t lowest = op.int_attr("min_level"), highest = op.int_attr("max_level");
  require(0 <= lowest && lowest <= highest && highest < 64, "the levels from ", lowest, " to ",
          highest, " are not valid");
  const Value sides = second_pair(boxes) - first_pair(boxes);
  const Value area = select(reduce(less(sides, 0), "max", {1}), 0,
                            reduce(sides + (op.bool_attr("pixel_offset") ? 1 : 0), "prod", {1}));
  const Value ratio = cast(apply("sqrt", area) / op.int_attr("refer_scale") + 1e-6, DType::kF64);
  const Value octave = cast(apply("log", ratio) / std::numbers::ln2, boxes.dtype());
  const Value level = clamp(apply("floor", octave + op.int_attr("refer_level")), lowest, highest);

  const Sequences images(counts ? offsets_from_lengths(counts) : offsets_of(boxes), dim(boxes, 0));
  const Value none = filled(DType::kI32, dims(images.lengths), 0);
  Values order, level_boxes, level_counts;
  for (int64_t number = lowest; number <= highest; ++number) {
    const Value is_here = equals(level, number);
    order.push_back(nonzero_positions(is_here));
    level_counts.push_back(scatter_rows(none, images.sequence, cast(is_here, DType::kI32), "add"));
    level_boxes.push_back(
        with_lod(gather(boxes, order.back(), 0), offsets_from_lengths(level_counts.back())));
  }
  const Value position = iota(dim(boxes, 0), DType::kI32);
  const Value restore = scatter_rows(position, concat(order, 0), position, "none");
  return {combine(level_boxes), combine(level_counts), unsqueeze(restore, {1})};
}

}  // namespace

void add_boxes(Operators& ops) {
  ops.add("yolo_box",
          "x, img_size; anchors: ints = [], class_num: int = 1, conf_thresh: float = 0.01, "
          "downsample_ratio: int = 32, clip_bbox: bool = true, scale_x_y: float = 1, "
          "iou_aware: bool = false, iou_aware_factor: float = 0.5 -> boxes, scores",
          "Boxes and class scores from a YOLO head.", yolo_box);
  ops.add(
      "box_coder",
      "prior_box, prior_box_var?, target_box; code_type: encode_center_size|decode_center_size = "
      "\"encode_center_size\", box_normalized: bool = true, axis: int = 0, variance: floats = []",
      "Between boxes and their offsets from priors.", box_coder);
  ops.add("box_clip", "input, im_info", "Clips boxes to their image before it was scaled.",
          box_clip);
  ops.add("iou_similarity", "x, y; box_normalized: bool = true",
          "Intersection over union of each pair of boxes.", iou_similarity);
  ops.add_sequence("distribute_fpn_proposals",
                   "fpn_rois, rois_num?; min_level: int, max_level: int, refer_level: int, "
                   "refer_scale: int, pixel_offset: bool = true "
                   "-> multi_fpn_rois, multi_level_rois_num, restore_index",
                   "Gives each box to the pyramid level of its size.", distribute_fpn_proposals);
}

}  // namespace oarlock::paddle
