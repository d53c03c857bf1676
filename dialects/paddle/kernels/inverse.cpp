// The inverse of a matrix, by Gauss-Jordan elimination in double precision.

#include <algorithm>
#include <cmath>

#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

void inverse_rule(ShapeQuery& q) {
  const Tensor x = q.operand(0);
  require(x.dtype() == DType::kF32 || x.dtype() == DType::kF64, "expected f32 or f64, got ", x);
  require(
      x.rank() >= 2 && (x.dim(-1) == x.dim(-2) || std::min(x.dim(-1), x.dim(-2)) == kUnknownDim),
      "expected square matrices, got ", x);
  q.set_result(x.dtype(), x.dims());
}

// Turns the rows of [matrix, identity] into [identity, inverse].
void eliminate(std::vector<std::vector<double>>& rows) {
  for (size_t column = 0; column < rows.size(); ++column) {
    const auto is_weaker = [&](const auto& a, const auto& b) {
      return std::abs(a[column]) < std::abs(b[column]);
    };
    std::vector<double>& pivot = rows[column];
    pivot.swap(*std::max_element(&pivot, rows.data() + rows.size(), is_weaker));
    const double lead = pivot[column];
    require(lead != 0, "the matrix is singular");
    for (double& element : pivot) element /= lead;
    for (std::vector<double>& row : rows) {
      const double factor = row[column];
      if (&row == &pivot) continue;
      for (size_t i = column; i < row.size(); ++i) row[i] -= factor * pivot[i];
    }
  }
}

template <class T>
void invert_all(Tensor x, Tensor y) {
  const int64_t side = x.dim(-1);
  for (int64_t first = 0; first < x.count(); first += side * side) {
    std::vector<std::vector<double>> rows(side, std::vector<double>(2 * side));
    for (int64_t i = 0; i < side; ++i) {
      std::copy_n(x.data<T>() + first + i * side, side, rows[i].begin());
      rows[i][side + i] = 1;
    }
    eliminate(rows);
    for (int64_t i = 0; i < side; ++i) {
      std::copy_n(rows[i].begin() + side, side, y.data<T>() + first + i * side);
    }
  }
}

void run_inverse(Op, const Call& call) {
  const Tensor x = call.operand(0);
  (x.dtype() == DType::kF32 ? invert_all<float> : invert_all<double>)(x, call.result());
}

}  // namespace

void add_inverse(Operators& ops) {
  ops.add_host("inverse", "x", "The inverse of each matrix.", inverse_rule, run_inverse);
}

}  // namespace oarlock::paddle
