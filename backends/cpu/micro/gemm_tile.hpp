// The register tile: a few rows of A times one panel of B.
#pragma once

#include "micro/gemm.hpp"
#include "micro/gemm_panels.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

// The most rows whose sums fit in registers beside a panel row and one element of A.
constexpr int max_tile_rows(int vectors) { return std::min(8, (kRegisters - 1) / vectors - 1); }

inline constexpr int64_t kCacheLine = 64;

// One panel, over one block of the depth.
struct PanelPass {
  const IndirectGemm* gemm;
  const int64_t* taps;
  int64_t tap_count;
  int64_t tap_depth;
  const float* weights;
  const float* bias;  // Of this panel, readable for its whole width. Null continues from C.
  int64_t column;
  int64_t last_lanes;  // Real columns in the panel's last vector.
  Epilogue epilogue;
  // Each step of the depth fetches here and moves on, so the next panel arrives during this one.
  const char* prefetch;
  int64_t prefetch_step;
};

// Works on `count` tiles from row `first`.
using TileFunction = void (*)(PanelPass& pass, int64_t first, int64_t count);

TileFunction tile_function(int64_t rows, int64_t vectors, int64_t last_lanes);

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
