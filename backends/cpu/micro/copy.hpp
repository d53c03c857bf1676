// Moves elements between matrices of any strides.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

// Strides count elements. Those of the source may be zero or negative.
struct MatrixCopy {
  const void* from;
  int64_t from_row_stride;
  int64_t from_column_stride;
  void* to;
  int64_t to_row_stride;
  int64_t to_column_stride;
  int64_t rows;
  int64_t columns;
  int64_t element_size;  // 1, 2, 4, 8 or 16 bytes.
};

struct CopyKernels {
  void (*copy)(const MatrixCopy& job);
};

}  // namespace oarlock::cpu
