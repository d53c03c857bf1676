// Operators that make a tensor from sizes and numbers.
#include <numbers>
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value constant_of_shape(Node node) {
  return broadcast(node[1] ? as_scalar(node[1]) : scalar(DType::kF32, 0), node[0]);
}

Value range(Node node) {
  return cast(emit("range", {widened(node[0]), widened(node[1]), widened(node[2])}),
              node[0].dtype());
}

Value eye_like(Node node) {
  const Value x = node[0];
  require(x.rank() == 2, "expected a matrix, got ", x.type());
  return cast(equals(positions(x, 1) - positions(x, 0), node.int_attr("k")),
              node.attr("dtype") ? node.dtype_attr("dtype") : x.dtype());
}

Value one_hot(Node node) {
  const int64_t rank = rank_of(node[0]) + 1, axis = axis_in(node.int_attr("axis"), rank);
  const Value depth = as_scalar(cast(node[1], DType::kI64));
  Value indices = unsqueeze(cast(node[0], DType::kI64), {axis});
  indices = select(less(indices, 0), indices + depth, indices);
  const Value is_hot = equals(indices, with_trailing_axes(iota(depth), rank - 1 - axis));
  return select(is_hot, gather(node[2], 1), gather(node[2], 0));
}

Value cosine_window(Node node, double offset, double first, double second) {
  const Value length = as_scalar(cast(node[0], DType::kI64));
  const Value period = cast(node.bool_attr("periodic") ? length : length - 1, DType::kF64);
  const Value angle = cast(iota(length), DType::kF64) * (2 * std::numbers::pi) / period;
  return cast(offset - first * apply("cos", angle) + second * apply("cos", 2 * angle),
              node.dtype_attr("output_datatype"));
}

Value hamming_window(Node node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(node, node.float_attr("alpha"), node.float_attr("beta"), 0);
}

}  // namespace

void add_creation(Operators& ops) {
  ops.add("ConstantOfShape", "input, value?", constant_of_shape);
  ops.add("Range", "start, limit, delta; stash_type?: int", range);
  ops.add("EyeLike", "input; dtype?: int, k: int = 0", eye_like);
  ops.add("OneHot", "indices, depth, values; axis: int = -1", one_hot);
  constexpr const char* kWindow = "size; periodic: int = 1, output_datatype: int = 1";
  ops.add("HannWindow", kWindow, [](Node node) { return cosine_window(node, 0.5, 0.5, 0); });
  ops.add("BlackmanWindow", kWindow,
          [](Node node) { return cosine_window(node, 0.42, 0.5, 0.08); });
  ops.add("HammingWindow", cat(kWindow, ", alpha: float = 0.54, beta: float = 0.46"),
          hamming_window);
}

}  // namespace oarlock::onnx
