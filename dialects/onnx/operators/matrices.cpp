// Matrix products.
#include "lowering/formulas.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value gemm(Node node) {
  const bool is_vector = node[0].rank() == 1;
  const Value a = widened(node[0]), b = widened(node[1]);
  require(b.rank() == 2, "B must be a matrix, but is ", node[1].type());
  Value y = matmul(is_vector ? unsqueeze(a, {0}) : a, b, !is_vector && node.bool_attr("transA"),
                   node.bool_attr("transB"));
  if (is_vector) y = squeeze(y, {0});
  const double alpha = node.float_attr("alpha"), beta = node[2] ? node.float_attr("beta") : 0;
  // The factors are floats even if the matrices are not.
  if (is_integer(y.dtype()) && (alpha != 1 || (beta != 0 && beta != 1))) y = cast(y, DType::kF64);
  if (alpha != 1) y = y * alpha;
  if (beta != 0) {
    const Value c = cast(node[2], y.dtype());
    y = y + (beta == 1 ? c : c * beta);
  }
  return cast(y, node[0].dtype());
}

Value grouped_matmul(Node node) {
  const Value rows = unsqueeze(node[0], {1, 2}), groups = node[2];
  const Value y =
      squeeze(matmul(rows, gather(node[1], groups), false, node.bool_attr("transB")), {2});
  return node[3] ? y + gather(node[3], groups) : y;
}

}  // namespace

void add_matrices(Operators& ops) {
  ops.add("MatMul", "A, B", [](Node node) { return numpy_matmul(node[0], node[1]); });
  ops.add("Gemm", "A, B, C?; alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0",
          gemm);
  ops.add("GroupedMatMul", "input, weights, group_indices, bias?; transB: int = 0", grouped_matmul);
}

}  // namespace oarlock::onnx
