// The boxes that detectors place on every cell of a feature map.

#include <algorithm>
#include <cmath>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// [height, width, 1, 4]: x, y, x, y of each cell's centre.
Value cell_centres(Value map, const Term& step_x, const Term& step_y, double offset) {
  require_rank(map, 4, "the feature map");
  const Sizes cells = dims(map, 2);
  const Value x = broadcast((iota(cells[1], map.dtype()) + offset) * step_x, cells);
  const Value y = broadcast(unsqueeze((iota(cells[0], map.dtype()) + offset) * step_y, {1}), cells);
  return unsqueeze(stack({x, y, x, y}, -1), {2});
}

// Each box's corners, relative to its centre.
class Extents {
 public:
  void add(double width, double height) {
    corners_.insert(corners_.end(), {-width / 2, -height / 2, width / 2, height / 2});
  }
  Value tensor(DType dtype) const {
    return constant(dtype, {std::ssize(corners_) / 4, 4}, corners_);
  }

 private:
  std::vector<double> corners_;
};

// Boxes are made for every pair of two lists, so a corrupt file must not make both long.
Floats short_list(Op op, std::string_view name) {
  require(op.floats_attr(name).size() <= 256, name, " is too long");
  return op.floats_attr(name);
}

Results with_variances(Op op, Value boxes) {
  return {boxes, broadcast_like(constant(boxes.dtype(), {4}, op.floats_attr("variances")), boxes)};
}

std::vector<double> other_ratios(Op op) {
  std::vector<double> ratios{1};
  for (const double ratio : short_list(op, "aspect_ratios")) {
    const auto is_same = [&](double other) { return std::abs(ratio - other) < 1e-6; };
    if (std::any_of(ratios.begin(), ratios.end(), is_same)) continue;
    ratios.push_back(ratio);
    if (op.bool_attr("flip")) ratios.push_back(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

// Of a cell, in the image's pixels.
Value step_along(Op op, int64_t axis) {
  const Value map = op.operand(0);
  if (op.float_attr("step_w") != 0 && op.float_attr("step_h") != 0) {
    return Term(op.float_attr(axis == 3 ? "step_w" : "step_h")).as(map.dtype());
  }
  return Term(dim(op.operand(1), axis)).as(map.dtype()) / dim(map, axis);
}

// Boxes at every cell, as shares of the image.
Value place_in_image(Op op, Value corners) {
  const Size width = dim(op.operand(1), 3), height = dim(op.operand(1), 2);
  const Value centres =
      cell_centres(op.operand(0), step_along(op, 3), step_along(op, 2), op.float_attr("offset"));
  return (centres + corners) / pack({width, height, width, height});
}

Results density_prior_box(Op op) {
  const DType dtype = op.operand(0).dtype();
  const Floats sizes = short_list(op, "fixed_sizes");
  const Dims densities = ints_attr(op, "densities", sizes.size());
  const Value step = apply("trunc", (step_along(op, 3) + step_along(op, 2)) * 0.5);
  Values groups;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Sizes square(2, densities[i]);
    const Value shifts =
        (iota(densities[i], dtype) + 0.5) * apply("trunc", step / densities[i]) - step / 2;
    const Value x = broadcast(shifts, square), y = broadcast(unsqueeze(shifts, {1}), square);
    Extents extents;
    for (const double ratio : short_list(op, "fixed_ratios"))
      extents.add(sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio));
    groups.push_back(
        merge_axes(unsqueeze(extents.tensor(dtype), {1, 2}) + stack({x, y, x, y}, -1), 0, 3));
  }
  Value boxes = place_in_image(op, concat(groups, 0));
  boxes = concat({maximum(slice(boxes, -1, 0, 2), 0), minimum(slice(boxes, -1, 2, 4), 1)}, -1);
  if (op.bool_attr("clip")) boxes = clamp(boxes, 0, 1);
  return with_variances(op, op.bool_attr("flatten_to_2d") ? merge_axes(boxes, 0, 3) : boxes);
}

Results prior_box(Op op) {
  const Floats small = short_list(op, "min_sizes"), large = op.floats_attr("max_sizes");
  require(large.empty() || large.size() == small.size(), "each min_size needs one max_size");
  const bool large_is_second = op.bool_attr("min_max_aspect_ratios_order");
  const std::vector<double> ratios = other_ratios(op);
  Extents extents;
  for (size_t i = 0; i < small.size(); ++i) {
    const auto add_large = [&] {
      if (!large.empty())
        extents.add(std::sqrt(small[i] * large[i]), std::sqrt(small[i] * large[i]));
    };
    extents.add(small[i], small[i]);
    if (large_is_second) add_large();
    for (const double ratio : ratios) {
      extents.add(small[i] * std::sqrt(ratio), small[i] / std::sqrt(ratio));
    }
    if (!large_is_second) add_large();
  }

  const Value boxes = place_in_image(op, extents.tensor(op.operand(0).dtype()));
  return with_variances(op, op.bool_attr("clip") ? clamp(boxes, 0, 1) : boxes);
}

Results anchor_generator(Op op) {
  const Value map = op.operand(0);
  const Floats stride = op.floats_attr("stride");
  require(stride.size() == 2, "stride must have 2 elements, not ", stride.size());
  Extents extents;
  for (const double ratio : short_list(op, "aspect_ratios")) {
    const double width = std::round(std::sqrt(stride[0] * stride[1] / ratio));
    const double height = std::round(width * ratio);
    for (const double size : short_list(op, "anchor_sizes")) {
      extents.add(size / stride[0] * width - 1, size / stride[1] * height - 1);
    }
  }
  const double offset = op.float_attr("offset");
  const Value centres = cell_centres(map, stride[0], stride[1], offset) - offset;
  return with_variances(op, centres + extents.tensor(map.dtype()));
}

}  // namespace

void add_anchors(Operators& ops) {
  ops.add("prior_box",
          "#input, #image; min_sizes: floats, max_sizes: floats = [], aspect_ratios: floats = [], "
          "variances: floats = [], flip: bool = true, clip: bool = true, step_w: float = 0, "
          "step_h: float = 0, offset: float = 0.5, min_max_aspect_ratios_order: bool = false "
          "-> out, var",
          "SSD's default boxes.", prior_box);
  ops.add("density_prior_box",
          "#input, #image; variances: floats, clip: bool = true, flatten_to_2d: bool = false, "
          "step_w: float = 0, step_h: float = 0, offset: float = 0.5, fixed_sizes: floats, "
          "fixed_ratios: floats, densities: ints -> out, var",
          "Default boxes on a finer grid within each cell.", density_prior_box);
  ops.add("anchor_generator",
          "#input; anchor_sizes: floats, aspect_ratios: floats, variances: floats, "
          "stride: floats = [16.0, 16.0], offset: float = 0.5 -> anchors, variances_out",
          "Faster R-CNN's anchors.", anchor_generator);
}

}  // namespace oarlock::paddle
