// Register-tiled matrix products, C = A B, on one thread.
//
// B is packed into panels of a few vectors' width. Every sum starts from its bias and runs over the
// depth in order, so its bits do not depend on how rows, panels or depth are cut up.
#pragma once

#include <cstdint>

#include "micro/epilogue.hpp"
#include "micro/isa.hpp"
#include "micro/lookahead.hpp"

namespace oarlock::cpu {

// Panels [first, last) of B. The default is all of them.
struct PanelRange {
  int64_t first = 0;
  int64_t last = INT64_MAX;
};

// A product whose rows lie at regular strides, counted in floats.
struct Gemm {
  const float* a;
  int64_t a_stride;
  const float* packed;
  const float* bias = nullptr;  // One for each column, or null.
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool accumulate = false;  // Starts from C instead of the bias.
  PanelRange panels;
  Lookahead* lookahead = nullptr;
};

// A product whose rows may lie anywhere. A row of A is `tap_count` runs of `tap_depth` floats, at
// offsets `taps` from its pointer, which makes this a convolution as well.
struct IndirectGemm {
  static constexpr int64_t kOneTap[] = {0};

  const float* const* a;
  float* const* c;
  const float* const* residuals = nullptr;
  int64_t rows;
  const int64_t* taps = kOneTap;
  int64_t tap_count = 1;
  int64_t tap_depth;
  const float* packed;
  const float* bias = nullptr;
  int64_t columns;
  int64_t c_offset = 0;  // Added to every pointer of `c`. Not for use with an epilogue.
  bool accumulate = false;
  PanelRange panels;
  Epilogue epilogue;
  // The weights that the caller will use next, fetched while the last panel is worked on.
  const float* upcoming = nullptr;
  Lookahead* lookahead = nullptr;
};

struct GemmKernels {
  int64_t lanes;
  int64_t (*panel_count)(int64_t columns);
  // The first column of a panel; `columns` for the one past the last.
  int64_t (*panel_start)(int64_t columns, int64_t panel);
  // In floats. Always a whole number of vectors.
  int64_t (*packed_size)(int64_t depth, int64_t columns);
  // Reads B[k][n] at b[k * depth_stride + n * column_stride].
  void (*pack)(const float* b, int64_t depth_stride, int64_t column_stride, int64_t depth,
               int64_t columns, float* packed);
  void (*multiply)(const Gemm& gemm);
  void (*multiply_indirect)(const IndirectGemm& gemm);
};

}  // namespace oarlock::cpu
