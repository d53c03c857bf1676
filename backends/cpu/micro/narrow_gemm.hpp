// Matrix products with too few columns to fill a vector.
//
// Four steps of the depth share a vector with a few columns, so no lane idles, and the four partial
// sums are added at the end.
#pragma once

#include <cstdint>

#include "micro/lookahead.hpp"

namespace oarlock::cpu {

struct NarrowGemm {
  const float* a;
  int64_t a_stride;
  const float* packed;
  // The result is transposed: a run for each column. Rows are written up to a multiple of 8, and
  // columns up to a multiple of 4.
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t depth;  // A multiple of 4.
  int64_t columns;
  Lookahead* lookahead;
};

struct NarrowGemmKernels {
  int64_t vector_columns;
  int64_t (*packed_size)(int64_t depth, int64_t columns);
  // Reads B[k][n] at b[n * depth + k].
  void (*pack)(const float* b, const float* bias, int64_t depth, int64_t columns, float* packed);
  void (*multiply)(const NarrowGemm& gemm);
};

}  // namespace oarlock::cpu
