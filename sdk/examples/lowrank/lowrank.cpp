// A dialect of matrices that are kept as the product of two thin ones.
#include "cost_interface.h"
#include "oarlock/sdk/plugin.hpp"

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

// The type !lowrank.matrix<rows, rank, columns>.
struct Matrix {
  explicit Matrix(std::span<const Attr> parameters) {
    require(parameters.size() == 3, "expected rows, a rank and columns");
    rows = parameters[0].as_int();
    rank = parameters[1].as_int();
    columns = parameters[2].as_int();
    require(rows > 0 && rank > 0 && columns > 0, "its sizes must be known and above 0");
  }
  static Matrix of(Value value) {
    require(value.type().name() == "lowrank.matrix", value.type(), " is not a !lowrank.matrix");
    return Matrix(value.type().parameters());
  }

  int64_t rows;
  int64_t rank;
  int64_t columns;
};

void set_matrix(ShapeQuery& query, int64_t rows, int64_t rank, int64_t columns) {
  query.set_result_type(0,
                        Context(query.op()).dialect_type("lowrank.matrix", {rows, rank, columns}));
}

bool is_fixed_matrix(Value value) {
  return value.dtype() == DType::kF32 && value.rank() == 2 && value.dim(0) > 0 && value.dim(1) > 0;
}

void infer_product(ShapeQuery& query) {
  const Value left = query.op().operand(0);
  const Value right = query.op().operand(1);
  require(is_fixed_matrix(left) && is_fixed_matrix(right) && left.dim(1) == right.dim(0),
          "cannot multiply ", left.type(), " by ", right.type());
  set_matrix(query, left.dim(0), left.dim(1), right.dim(1));
}

void infer_transpose(ShapeQuery& query) {
  const Matrix matrix = Matrix::of(query.op().operand(0));
  set_matrix(query, matrix.columns, matrix.rank, matrix.rows);
}

void infer_matmul(ShapeQuery& query) {
  const Tensor x = query.operand(0);
  const Matrix matrix = Matrix::of(query.op().operand(1));
  require(x.dtype() == DType::kF32 && x.rank() >= 2 &&
              (x.dim(-1) == matrix.rows || x.dim(-1) == kUnknownDim),
          "cannot multiply ", x, " by a matrix of ", matrix.rows, " rows");
  Dims dims = x.dims();
  dims.back() = matrix.columns;
  query.set_result(x.dtype(), dims);
}

Values fold_transpose(Builder& /*b*/, Op op) {
  const Op inner = op.operand(0).producer("lowrank.transpose");
  return inner ? Values{inner.operand(0)} : Values{};
}

// No kernel sees a !lowrank.matrix: once this has run, the operations that made it are unused.
Values lower_matmul(Builder& b, Op op) {
  Value matrix = op.operand(1);
  bool is_transposed = false;
  for (; matrix.producer("lowrank.transpose"); is_transposed = !is_transposed)
    matrix = matrix.producer().operand(0);
  const Op product = matrix.producer("lowrank.product");
  if (!product) return {};
  const Attrs attrs{{"transpose_b", is_transposed}};
  const Value thin =
      b("tensor.matmul", {op.operand(0), product.operand(is_transposed ? 1 : 0)}, attrs);
  return {b("tensor.matmul", {thin, product.operand(is_transposed ? 0 : 1)}, attrs)};
}

bool is_plain_matmul(Op op) {
  return op.is("tensor.matmul") && !op.bool_attr("transpose_a") && !op.bool_attr("transpose_b");
}

// x (u v) need not form u v.
void find_low_rank(Builder& b, Op op) {
  if (!is_plain_matmul(op) || op.operand(0).rank() < 2) return;
  const Op inner = op.operand(1).producer();
  if (!is_plain_matmul(inner)) return;
  if (!is_fixed_matrix(inner.operand(0)) || !is_fixed_matrix(inner.operand(1))) return;
  b.replace(op, b("lowrank.matmul", {op.operand(0), b("lowrank.product", inner.operands())}));
}

oar_error* products(const oar_op* abi, double* out) {
  return guard([&] {
    const Op op(abi);
    if (!op.is("lowrank.matmul")) return;
    const Matrix matrix = Matrix::of(op.operand(1));
    *out = static_cast<double>(matrix.rank) * static_cast<double>(matrix.rows + matrix.columns);
  });
}
constexpr cost_interface kCosts{sizeof kCosts, products};

}  // namespace

OARLOCK_PLUGIN("lowrank", "1.0", registrar) {
  registrar.require("dialect:tensor");
  registrar.add_dialect({.name = "lowrank"});
  registrar.add_type({.name = "lowrank.matrix",
                      .verify = [](std::span<const Attr> parameters) { Matrix{parameters}; }});
  registrar.add_op(
      {.name = "lowrank.product", .signature = "left, right", .shape_rule = infer_product});
  registrar.add_op({.name = "lowrank.transpose",
                    .signature = "matrix",
                    .shape_rule = infer_transpose,
                    .simplify = fold_transpose});
  registrar.add_op({.name = "lowrank.matmul",
                    .signature = "x, matrix",
                    .shape_rule = infer_matmul,
                    .lower = lower_matmul});
  // Before "simplify", at 100, multiplies constant factors out.
  registrar.add_pass({.name = "find-low-rank", .order = 50, .run = [](Builder& b) {
                        b.apply_patterns(find_low_rank);
                      }});
  registrar.add_interface("lowrank", COST_INTERFACE, COST_INTERFACE_MAJOR, &kCosts);
}
