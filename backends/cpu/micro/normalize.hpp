// Softmax and layer normalisation. Each output may be the very memory of an input.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

struct SoftmaxJob {
  const float* x;
  float* y;
  int64_t stride;  // Between the rows of both.
  int64_t rows;
  int64_t columns;
  bool log;
};

struct LayerNormJob {
  const float* x;
  const float* addend;  // Added to x first. This, `scale` and `bias` may be null.
  const float* scale;
  const float* bias;
  float* y;
  int64_t x_stride;
  int64_t addend_stride;
  int64_t rows;
  int64_t columns;
  float epsilon;
};

struct NormalizeKernels {
  void (*softmax_each_row)(const SoftmaxJob& job);
  void (*softmax_each_column)(const SoftmaxJob& job);
  void (*layer_norm)(const LayerNormJob& job);
};

}  // namespace oarlock::cpu
