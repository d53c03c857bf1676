// Reductions of float matrices along either axis.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

enum class Fold { kSum, kProduct, kMin, kMax };

struct FloatRows {
  const float* data;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

struct ReduceKernels {
  // out[row] is `scale` times the fold of that row.
  void (*fold_each_row)(Fold fold, FloatRows x, float scale, float* out);
  // out[column] is `scale` times the fold of that column.
  void (*fold_each_column)(Fold fold, FloatRows x, float scale, float* out);
  // out[column] is the sum of (x - centres[column])^2.
  void (*square_deviations)(FloatRows x, const float* centres, float* out);
  // The index of the first NaN, or else of the first extreme. `fold` is kMin or kMax.
  void (*locate_in_each_row)(Fold fold, FloatRows x, int64_t* out);
  // The same down each column.
  void (*locate_in_each_column)(Fold fold, FloatRows x, int64_t* out);
};

}  // namespace oarlock::cpu
