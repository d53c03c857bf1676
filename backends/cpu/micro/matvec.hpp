// Products of a matrix and a vector, which read each element once and so gain nothing by packing.
#pragma once

#include "micro/reduce.hpp"

namespace oarlock::cpu {

struct MatvecKernels {
  // out[row] is the dot product of that row and `vector`.
  void (*dot_each_row)(FloatRows matrix, const float* vector, float* out);
  // out[column] is the dot product of that column and `vector`.
  void (*dot_each_column)(FloatRows matrix, const float* vector, float* out);
};

}  // namespace oarlock::cpu
