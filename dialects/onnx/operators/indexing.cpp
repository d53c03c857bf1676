// Reading and writing elements by index.
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value gather_nd(Node node) {
  const int64_t batch_axes = node.int_attr("batch_dims");
  const Value indices = cast(node[1], DType::kI64);
  const int64_t last = rank_of(indices) - 1;
  require(batch_axes >= 0 && batch_axes <= last, "batch_dims cannot be ", batch_axes);
  Values coordinates;
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    coordinates.push_back(broadcast(positions(indices, axis), shape({sizes(indices, 0, last), 1})));
  }
  coordinates.push_back(indices);
  return emit("gather_nd", {node[0], concat(coordinates, last)});
}

Value scatter_elements(Node node) {
  return emit("scatter_elements", node.operands(),
              {{"axis", node.axis()}, {"reduce", node.attr("reduction")}});
}

Value nonzero(Node node) { return transpose(apply("nonzero", node[0]), {1, 0}); }

Value compress(Node node) {
  const Value chosen = squeeze(apply("nonzero", node[1]), {1});
  if (node.attr("axis")) return gather(node[0], chosen, node.axis());
  return gather(reshape(node[0], ints({-1})), chosen);
}

Value triangle(Node node) {
  const Value x = node[0], diagonal = positions(x, -1) - positions(x, -2);
  const Term k = node[1] ? Term(as_scalar(node[1])) : Term(0);
  return select(node.bool_attr("upper") ? less_equal(k, diagonal) : less_equal(diagonal, k), x, 0);
}

Value reverse_sequence(Node node) {
  const Value x = node[0];
  const int64_t time = axis_in(node.int_attr("time_axis"), rank_of(x));
  const int64_t batch = axis_in(node.int_attr("batch_axis"), rank_of(x));
  const Value lengths = with_trailing_axes(node[1], rank_of(x) - 1 - batch);
  const Value step = positions(x, time);
  const Value source = select(less(step, lengths), lengths - 1 - step, step);
  return gather_elements(x, broadcast(source, shape_of(x)), time);
}

Value tensor_scatter(Node node) {
  const Value cache = node[0], update = node[1];
  const int64_t axis = node.axis();
  Value target = positions(update, axis);
  if (node[2]) target = target + with_trailing_axes(node[2], rank_of(update) - 1);
  if (node.string_attr("mode") == "circular") target = target % size(cache, axis);
  return emit("scatter_elements", {cache, broadcast(target, shape_of(update)), update},
              {{"axis", axis}});
}

}  // namespace

void add_indexing(Operators& ops) {
  constexpr const char* kReduction = "reduction: none|add|mul|min|max = none";
  ops.add("Gather", "data, indices; axis: int = 0",
          [](Node node) { return gather(node[0], node[1], node.axis()); });
  ops.add("GatherElements", "data, indices; axis: int = 0",
          [](Node node) { return gather_elements(node[0], node[1], node.axis()); });
  ops.add("GatherND", "data, indices; batch_dims: int = 0", gather_nd);
  ops.add("Scatter", "data, indices, updates; axis: int = 0", scatter_elements);
  ops.add("ScatterElements", cat("data, indices, updates; axis: int = 0, ", kReduction),
          scatter_elements);
  ops.add("ScatterND", cat("data, indices, updates; ", kReduction), [](Node node) {
    return emit("scatter_nd", node.operands(), {{"reduce", node.attr("reduction")}});
  });
  ops.add("NonZero", "X", nonzero);
  ops.add("Compress", "input, condition; axis?: int", compress);
  ops.add("Trilu", "input, k?; upper: int = 1", triangle);
  ops.add("ReverseSequence", "input, sequence_lens; batch_axis: int = 1, time_axis: int = 0",
          reverse_sequence);
  ops.add("TensorScatter",
          "past_cache, update, write_indices?; axis: int = -2, mode: linear|circular = linear",
          tensor_scatter);
}

}  // namespace oarlock::onnx
