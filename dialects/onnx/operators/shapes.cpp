// Operators that read a shape, or rearrange elements.
#include <algorithm>
#include "lowering/runtime_axes.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value shape_part(Node node) {
  const int64_t rank = rank_of(node[0]);
  const auto bound = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t end = node.attr("end") ? node.int_attr("end") : rank;
  return sizes(node[0], bound(node.int_attr("start")), bound(end));
}

Value reshape_to(Node node) {
  // Without a 0 in the shape, the flag would only hide from the passes what the sizes are.
  const Ints known = node[1].known();
  const bool may_copy = known.empty() || std::ranges::any_of(known, [](int64_t entry) {
                          return entry == 0 || entry == kUnknownElement;
                        });
  return emit("reshape", node.operands(),
              {{"zero_copies", may_copy && !node.bool_attr("allowzero")}});
}

Value flatten(Node node) {
  const Value x = node[0];
  const int64_t rank = rank_of(x), axis = node.int_attr("axis") == rank ? rank : node.axis();
  return reshape(x, shape({size_product(x, 0, axis), size_product(x, axis, rank)}));
}

Value squeeze_node(Node node) {
  const Value x = node[0];
  if (const Value axes = node.attr_or_operand("axes", 1); axes && length_of(axes, "the axes") > 0) {
    return squeeze_axes(x, axes);
  }
  Dims ones;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (fixed_dim(x, axis, "without axes, every dimension") == 1) ones.push_back(axis);
  }
  return squeeze(x, ones);
}

Value transpose_node(Node node) {
  Dims perm = sequence(0, rank_of(node[0]));
  std::ranges::reverse(perm);
  return transpose(node[0], node.attr("perm") ? Dims(node.ints_attr("perm")) : perm);
}

Values split(Node node) {
  const Value x = node[0], lengths = node.attr_or_operand("split", 1);
  const int64_t axis = node.axis(), count = node.output_count();
  require(count > 0 && count <= 1 << 16, "cannot have ", count, " outputs");
  require(!node.attr("num_outputs") || node.int_attr("num_outputs") == count,
          "num_outputs differs from its ", count, " outputs");
  require(!lengths || length_of(lengths, "split") == count, "needs ", count, " lengths");
  require(!lengths || is_integer(lengths.dtype()), "the lengths must be integers");
  const Variable known = lengths.constant();
  for (int64_t part = 0; known && part < count; ++part) {
    const auto length = known.tensor().element<int64_t>(part);
    require(length >= 0, "a part cannot have the length ", length);
  }
  const Value even = lengths ? Value() : (size(x, axis) + (count - 1)) / count;
  Values parts;
  Value start = scalar(DType::kI64, 0);
  for (int64_t part = 0; part < count; ++part) {
    const Value end = !lengths ? start + even
                      : known  ? start + known.tensor().element<int64_t>(part)
                               : start + gather(lengths, part);
    parts.push_back(slice(x, axis, start, end));
    start = end;
  }
  if (const auto total = known_ints(start); lengths && total && x.dim(axis) != kUnknownDim) {
    require((*total)[0] == x.dim(axis), "the lengths do not add up to ", x.dim(axis));
  }
  return parts;
}

Value slice_node(Node node) {
  const Value x = node[0];
  const int64_t rank = rank_of(x);
  const Value starts = shape({node.attr_or_operand("starts", 1)});
  const Value ends = shape({node.attr_or_operand("ends", 2)});
  const Value axes = node.attr_or_operand("axes", 3);
  const int64_t count = axes ? length_of(axes, "the axes") : length_of(starts, "starts");
  const Value steps = node[4] ? shape({node[4]}) : ints(Dims::filled(count, 1));
  if (auto known = axes ? known_ints(axes) : sequence(0, count)) {
    for (int64_t& axis : *known) axis = axis_in(axis, rank);
    return emit("slice", {x, starts, ends, steps}, {{"axes", *known}});
  }
  return emit(
      "slice",
      {x, spread_over_axes(starts, axes, 0, rank), spread_over_axes(ends, axes, INT64_MAX, rank),
       spread_over_axes(steps, axes, 1, rank)},
      {{"axes", sequence(0, rank)}});
}

Value pad(Node node) {
  const Value x = node[0], axes = node[3];
  Value pads = shape({node.attr_or_operand("pads", 1)});
  if (axes) {
    const int64_t count = length_of(axes, "the axes");
    pads = shape({spread_over_axes(slice(pads, 0, 0, count), axes, 0, rank_of(x)),
                  spread_over_axes(slice(pads, 0, count, INT64_MAX), axes, 0, rank_of(x))});
  }
  Value filler = node.attr("value") ? scalar(x.dtype(), node.float_attr("value")) : node[2];
  if (filler) filler = element_count(filler.dims()) == 0 ? Value() : as_scalar(filler);
  const std::string_view mode = node.string_attr("mode");
  if (mode == "constant") return emit("pad", {x, pads, filler});
  // ONNX crops first, and continues what is left.
  const Value cropped = emit("pad", {x, minimum(pads, 0)});
  return emit("pad", {cropped, maximum(pads, 0)}, {{"mode", mode}});
}

Value center_crop_pad(Node node) {
  const Value x = node[0];
  Value wanted = shape({node[1]});
  if (node.attr("axes")) {
    wanted = spread_over_axes(wanted, ints(node.ints_attr("axes")), shape_of(x), rank_of(x));
  }
  const Value growth = wanted - shape_of(x), before = growth / 2;
  return emit("pad", {x, shape({before, growth - before})});
}

int64_t block_size(Node node) {
  const int64_t block = node.int_attr("blocksize");
  require(node[0].rank() == 4, "expected an image of rank 4, got ", node[0].type());
  require(block > 0 && block <= INT32_MAX, "blocksize cannot be ", block);
  return block;
}

Value depth_to_space(Node node) {
  const int64_t block = block_size(node);
  const Value x = node[0], batch = size(x, 0), depth = size(x, 1) / (block * block);
  const Value image = sizes(x, 2, 4);
  const Value y =
      node.string_attr("mode") == "DCR"
          ? transpose(reshape(x, shape({batch, block, block, depth, image})), {0, 3, 4, 1, 5, 2})
          : transpose(reshape(x, shape({batch, depth, block, block, image})), {0, 1, 4, 2, 5, 3});
  return reshape(y, shape({batch, depth, image * block}));
}

Value space_to_depth(Node node) {
  const int64_t block = block_size(node);
  const Value x = node[0], height = size(x, 2) / block, width = size(x, 3) / block;
  const Value blocks = reshape(x, shape({sizes(x, 0, 2), height, block, width, block}));
  const Dims perm =
      node.string_attr("mode") == "DCR" ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4};
  return reshape(transpose(blocks, perm),
                 shape({size(x, 0), size(x, 1) * (block * block), height, width}));
}

}  // namespace

void add_shapes(Operators& ops) {
  ops.add("Identity", "input", [](Node node) { return node[0]; });
  ops.add("Shape", "data; start: int = 0, end?: int", shape_part);
  ops.add("Size", "data", [](Node node) { return size_product(node[0], 0, rank_of(node[0])); });
  ops.add("Reshape", "data, shape; allowzero: int = 0", reshape_to);
  ops.add("Flatten", "input; axis: int = 1", flatten);
  ops.add("Squeeze", "data, axes?; axes?: ints", squeeze_node);
  ops.add("Unsqueeze", "data, axes?; axes?: ints",
          [](Node node) { return unsqueeze_axes(node[0], node.attr_or_operand("axes", 1)); });
  ops.add("Transpose", "data; perm?: ints", transpose_node);
  ops.add_alias("Expand", "input, shape", "broadcast");
  ops.add_alias("Tile", "input, repeats", "tile");
  ops.add("Concat", "inputs*; axis: int",
          [](Node node) { return concat(node.operands(), node.axis()); });
  ops.add("Split", "input, split?; axis: int = 0, num_outputs?: int, split?: ints", split);
  ops.add("Slice", "data, starts?, ends?, axes?, steps?; starts?: ints, ends?: ints, axes?: ints",
          slice_node);
  ops.add("Pad",
          "data, pads?, constant_value?, axes?; mode: constant|reflect|edge|wrap = constant, "
          "pads?: ints, value?: float",
          pad);
  ops.add("CenterCropPad", "input_data, shape; axes?: ints", center_crop_pad);
  ops.add("DepthToSpace", "input; blocksize: int, mode: DCR|CRD = DCR", depth_to_space);
  ops.add("SpaceToDepth", "input; blocksize: int, mode: DCR|CRD = DCR", space_to_depth);
}

}  // namespace oarlock::onnx
