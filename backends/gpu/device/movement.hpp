// Kernels that move units of 1, 2, 4, 8 or 16 bytes.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

struct Move {
  const void* x = nullptr;
  void* y = nullptr;
  int unit_bytes = 1;
};

struct Copy : Move {
  Nest<2> nest;  // x, y.
};

// Matrices that are contiguous along their rows in x, and along their columns in y.
struct Transposition : Move {
  static constexpr int kTile = 32;

  Nest<2> matrices;  // x, y.
  int rows = 0;
  int columns = 0;
  int x_row_stride = 0;
  int y_column_stride = 0;
};

enum class Border { kConstant, kReflect, kEdge, kWrap };

// Continues x past its edges, into a dense y.
struct Extension : Move {
  struct Axis {
    Divisor output;
    int input = 1;
    int stride = 0;
    int64_t start = 0;  // Where x begins in y.
  };

  Border border = Border::kConstant;
  const void* value = nullptr;  // Null for zero.
  int count = 0;
  int rank = 0;
  Axis axes[kMaxAxes];  // Innermost first.
};

void launch_copy(Stream& stream, const Copy& copy);
void launch_transposition(Stream& stream, const Transposition& transposition);
void launch_extension(Stream& stream, const Extension& extension);

}  // namespace oarlock::gpu
