// Products of vectors and matrices.

#include <algorithm>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// NumPy's matmul: a vector is a row on the left and a column on the right, and is never transposed.
Value multiply(Value x, Value y, bool transpose_x = false, bool transpose_y = false) {
  const bool is_row = rank_of(x) == 1, is_column = rank_of(y) == 1;
  const Value z = matmul(is_row ? unsqueeze(x, {0}) : x, is_column ? unsqueeze(y, {1}) : y,
                         transpose_x && !is_row, transpose_y && !is_column);
  Dims units;
  if (is_row) units.push_back(-2);
  if (is_column) units.push_back(-1);
  return squeeze(z, units);
}

Value multiply_operands(Op op) { return multiply(op.operand(0), op.operand(1)); }

Value add_product(Op op) {
  return op.operand(0) * op.float_attr("beta") +
         matmul(op.operand(1), op.operand(2)) * op.float_attr("alpha");
}

Value linear(Op op) {
  const Value y = multiply(op.operand(0), op.operand(1), false, op.bool_attr("transpose_weight"));
  return op.operand(2) ? y + op.operand(2) : y;
}

Value bilinear(Op op) {
  const Value terms = matmul(op.operand(0), op.operand(2)) * op.operand(1);
  const Value y = transpose(reduce(terms, "sum", {2}), {1, 0});
  return op.operand(3) ? y + op.operand(3) : y;
}

Value multi_dot(Op op) {
  const Values factors = elements(op.operand(0));
  require(factors.size() >= 2, "there must be two factors or more");
  Value y = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) y = multiply(y, factors[i]);
  return y;
}

Value inverse(Value x) { return builder()("paddle.inverse", {x}); }

Value solve(Op op) {
  const Value x = op.operand(0), y = op.operand(1);
  const bool is_vector = rank_of(y) == 1;
  const Value z =
      matmul(inverse(cast(x, DType::kF64)), cast(is_vector ? unsqueeze(y, {1}) : y, DType::kF64));
  return cast(is_vector ? squeeze(z, {-1}) : z, x.dtype());
}

Value matrix_power(Op op) {
  const int64_t n = op.int_attr("n");
  Value square = n < 0 ? inverse(op.operand(0)) : op.operand(0);
  Value y = broadcast_like(
      cast(equals(positions(square, -2), positions(square, -1)), square.dtype()), square);
  for (int64_t rest = n; rest != 0; rest /= 2) {
    if (rest % 2 != 0) y = matmul(y, square);
    square = matmul(square, square);
  }
  return y;
}

Value cross(Op op) {
  constexpr int64_t kFirstOfSizeThree = 9;
  const Value x = op.operand(0), y = op.operand(1);
  int64_t axis = op.int_attr("axis");
  if (axis == kFirstOfSizeThree) {
    const Ints shape = declared_type(op) ? declared_type(op).dims() : x.dims();
    axis = std::find(shape.begin(), shape.end(), 3) - shape.begin();
    if (axis == std::ssize(shape)) unsupported("no axis is declared to have size 3");
  }
  const auto turned = [&](Value v, int64_t by) {
    return gather(split_axis(v, axis, {3}), builder().ints({by, (by + 1) % 3, (by + 2) % 3}), axis);
  };
  return turned(x, 1) * turned(y, 2) - turned(x, 2) * turned(y, 1);
}

}  // namespace

void add_matrices(Operators& ops) {
  ops.add("matmul", "x, y; transpose_x: bool = false, transpose_y: bool = false", "As in NumPy.",
          [](Op op) {
            return multiply(op.operand(0), op.operand(1), op.bool_attr("transpose_x"),
                            op.bool_attr("transpose_y"));
          });
  ops.add("bmm", "x, y", "A batch of matrix products.", multiply_operands);
  ops.add("mv", "x, vec", "A matrix times a vector.", multiply_operands);
  ops.add("dot", "x, y", "The dot product along the last axis.",
          [](Op op) { return reduce(op.operand(0) * op.operand(1), "sum", {-1}); });
  for (const char* name : {"addmm", "baddbmm"}) {
    ops.add(name, "input, x, y; beta: float = 1, alpha: float = 1",
            "`beta * input + alpha * x @ y`.", add_product);
  }
  ops.add("linear_v2", "input, weight, bias?; transpose_weight: bool = false",
          "`input @ weight + bias`.", linear);
  ops.add("bilinear", "x, y, weight, bias?", "`x @ weight[i] @ y + bias[i]` for each row.",
          bilinear);
  ops.add("multi_dot", "x", "A chain of products, from the left.", multi_dot);
  ops.add("solve", "x, y", "`inverse(x) @ y`, in float64.", solve);
  ops.add("matrix_power", "x; n: int", "A whole power of each matrix.", matrix_power);
  ops.add("cross", "x, y; axis: int = 9", "The cross product; axis 9 is the first of size 3.",
          cross);
}

}  // namespace oarlock::paddle
