// Diagonals and triangles of matrices.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// Each cell's column minus its row.
Value diagonal_numbers(const Size& rows, const Size& columns) {
  return iota(columns) - unsqueeze(iota(rows), {1});
}

Value in_triangle(const Size& rows, const Size& columns, int64_t offset, bool lower) {
  const Value numbers = diagonal_numbers(rows, columns);
  return lower ? less_equal(numbers, offset) : less_equal(offset, numbers);
}

// Spreads the last axis over a diagonal of two last axes.
Value embed_diagonal(Value x, int64_t offset, double fill) {
  const Size before = larger(offset, 0), after = larger(Size(0) - offset, 0);
  const Value by_column = unsqueeze(pad_axis(x, -1, before, after), {-2});
  const Size side = dim(x, -1) + before + after;
  return select(equals(diagonal_numbers(side, side), offset), by_column, fill);
}

Value diag_embed(Op op) {
  const Value square = embed_diagonal(op.operand(0), op.int_attr("offset"), 0);
  const int64_t rank = rank_of(square);
  const int64_t rows = resolve_axis(op.int_attr("dim1"), rank);
  const int64_t columns = resolve_axis(op.int_attr("dim2"), rank);
  require(rows != columns, "dim1 and dim2 are the same axis");
  Dims perm;
  for (int64_t axis = 0, other = 0; axis < rank; ++axis) {
    perm.push_back(axis == rows ? rank - 2 : axis == columns ? rank - 1 : other++);
  }
  return transpose(square, perm);
}

Value fill_diagonal(Op op) {
  const Value x = op.operand(0);
  const int64_t offset = op.int_attr("offset");
  if (rank_of(x) != 2 && (offset != 0 || !op.bool_attr("wrap")))
    unsupported("only a matrix can have an offset or not wrap");
  Value row = positions(x, 0);
  // A tall matrix starts again after one empty row.
  if (op.bool_attr("wrap") && x.rank() == 2) row = binary("mod", row, dim(x, 1) + 1);
  Value chosen = less(row, dim(x, 1));
  for (int64_t axis = 1; axis < rank_of(x); ++axis)
    chosen = chosen & equals(positions(x, axis) - row, offset);
  return select(chosen, op.float_attr("value"), x);
}

Value fill_diagonal_tensor(Op op) {
  const Value x = op.operand(0);
  const Value cells = reshape_like(iota(product(dims(x))), x);
  const Value chosen =
      diagonal(cells, op.int_attr("offset"), op.int_attr("dim1"), op.int_attr("dim2"));
  return reshape_like(scatter_rows(flatten(x), flatten(chosen), flatten(op.operand(1)), "none"), x);
}

Value diagonal_of(Op op) {
  return diagonal(op.operand(0), op.int_attr("offset"), op.int_attr("axis1"), op.int_attr("axis2"));
}

Value triangle_indices(Op op, std::string_view rows, std::string_view columns, bool lower) {
  const Value inside =
      in_triangle(op.int_attr(rows), op.int_attr(columns), op.int_attr("offset"), lower);
  return cast(transpose(apply("nonzero", inside), {1, 0}), dtype_attr(op, DType::kI64));
}

}  // namespace

void add_diagonals(Operators& ops) {
  ops.add("eye", R"(num_rows, num_columns; dtype: string = "float32")", "The identity matrix.",
          [](Op op) {
            const Size rows(op.operand(0)), columns(op.operand(1));
            const Value numbers = diagonal_numbers(rows, if_equal(columns, -1, rows, columns));
            return cast(equals(numbers, 0), dtype_attr(op, DType::kF32));
          });
  for (const bool lower : {true, false}) {
    ops.add(lower ? "tril" : "triu", "x; diagonal: int = 0", "Zero outside the triangle.",
            [lower](Op op) {
              const Value x = op.operand(0);
              return select(in_triangle(dim(x, -2), dim(x, -1), op.int_attr("diagonal"), lower), x,
                            0);
            });
  }
  ops.add("tril_indices", R"(; rows: int, cols: int, offset: int = 0, dtype: string = "int64")",
          "The rows and columns of a lower triangle.",
          [](Op op) { return triangle_indices(op, "rows", "cols", true); });
  ops.add("triu_indices", R"(; row: int, col: int, offset: int = 0, dtype: string = "int64")",
          "The rows and columns of an upper triangle.",
          [](Op op) { return triangle_indices(op, "row", "col", false); });
  ops.add("diag", "x; offset: int = 0, padding_value: float = 0",
          "A matrix's diagonal, or the matrix with a vector as its diagonal.", [](Op op) {
            const Value x = op.operand(0);
            if (rank_of(x) == 2) return diagonal(x, op.int_attr("offset"), 0, 1);
            require(x.rank() < 2, "expected a vector or a matrix, got ", x.type());
            return embed_diagonal(flatten(x), op.int_attr("offset"),
                                  op.float_attr("padding_value"));
          });
  ops.add("diag_embed", "input; offset: int = 0, dim1: int = -2, dim2: int = -1",
          "Makes the last axis a diagonal.", diag_embed);
  ops.add("fill_diagonal", "x; value: float = 0, offset: int = 0, wrap: bool = false",
          "`x` with a value on a diagonal.", fill_diagonal);
  ops.add("fill_diagonal_tensor", "x, y; offset: int = 0, dim1: int = 0, dim2: int = 1",
          "`x` with `y` as a diagonal.", fill_diagonal_tensor);
  constexpr std::string_view kDiagonal = "x; offset: int = 0, axis1: int = 0, axis2: int = 1";
  ops.add("diagonal", kDiagonal, "A diagonal, as the last axis.", diagonal_of);
  ops.add("trace", kDiagonal, "The sum of a diagonal.",
          [](Op op) { return reduce(diagonal_of(op), "sum", {-1}); });
}

}  // namespace oarlock::paddle
