// Inverses and determinants, by Gauss-Jordan elimination in double precision.

#include <algorithm>
#include <cmath>

#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

using Rows = std::vector<std::vector<double>>;

void require_square(Tensor x) {
  require(x.dtype() == DType::kF32 || x.dtype() == DType::kF64, "expected f32 or f64, got ", x);
  require(
      x.rank() >= 2 && (x.dim(-1) == x.dim(-2) || std::min(x.dim(-1), x.dim(-2)) == kUnknownDim),
      "expected square matrices, got ", x);
}

void inverse_rule(ShapeQuery& q) {
  require_square(q.operand(0));
  q.set_result(q.operand(0).dtype(), q.operand(0).dims());
}

void determinant_rule(ShapeQuery& q) {
  const Tensor x = q.operand(0);
  require_square(x);
  q.set_result(x.dtype(), x.dims().first(x.rank() - 2));
}

// One matrix of `x`, with the identity to its right.
Rows augmented(Tensor x, int64_t matrix) {
  const int64_t side = x.dim(-1);
  Rows rows(side, std::vector<double>(2 * side));
  for (int64_t i = 0; i < side; ++i) {
    for (int64_t j = 0; j < side; ++j)
      rows[i][j] = x.element<double>((matrix * side + i) * side + j);
    rows[i][side + i] = 1;
  }
  return rows;
}

// Turns [matrix, identity] into [identity, inverse] and gives the determinant; nothing if singular.
std::optional<double> eliminate(const Call& call, Rows& rows) {
  double determinant = 1;
  for (size_t column = 0; column < rows.size(); ++column) {
    call.throw_if_cancelled();
    const auto is_weaker = [&](const auto& a, const auto& b) {
      return std::abs(a[column]) < std::abs(b[column]);
    };
    std::vector<double>& pivot = rows[column];
    std::vector<double>& strongest =
        *std::max_element(&pivot, rows.data() + rows.size(), is_weaker);
    pivot.swap(strongest);
    const double lead = pivot[column];
    if (lead == 0) return std::nullopt;
    determinant *= &strongest == &pivot ? lead : -lead;
    for (double& element : pivot) element /= lead;
    for (std::vector<double>& row : rows) {
      const double factor = row[column];
      if (&row == &pivot) continue;
      for (size_t i = column; i < row.size(); ++i) row[i] -= factor * pivot[i];
    }
  }
  return determinant;
}

void store(Tensor y, int64_t index, double value) {
  if (y.dtype() == DType::kF64) {
    y.data<double>()[index] = value;
  } else {
    y.data<float>()[index] = static_cast<float>(value);
  }
}

void run_inverse(Op, const Call& call) {
  const Tensor x = call.operand(0);
  for (int64_t matrix = 0, written = 0; written < x.count(); ++matrix) {
    Rows rows = augmented(x, matrix);
    require(eliminate(call, rows).has_value(), "the matrix is singular");
    for (const std::vector<double>& row : rows) {
      for (size_t i = rows.size(); i < row.size(); ++i) store(call.result(), written++, row[i]);
    }
  }
}

void run_determinant(Op, const Call& call) {
  for (int64_t matrix = 0; matrix < call.result().count(); ++matrix) {
    Rows rows = augmented(call.operand(0), matrix);
    store(call.result(), matrix, eliminate(call, rows).value_or(0));
  }
}

}  // namespace

void add_linear_algebra(Operators& ops) {
  ops.add_host("inverse", "x", "The inverse of each matrix.", inverse_rule, run_inverse);
  ops.add_host("det", "x", "The determinant of each matrix.", determinant_rule, run_determinant);
}

}  // namespace oarlock::paddle
