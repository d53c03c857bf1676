// Cuts a product into panels, blocks of the depth and register tiles.
#include "micro/gemm.hpp"

#include "micro/gemm_tile.hpp"

namespace oarlock::cpu {
namespace {

// Keeps a block of A and two panels of B in L2.
constexpr int64_t kMaxDepthBlock = 640;
constexpr int64_t kRowBlock = 144;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The last few tiles share what is left evenly, since a very short one would be slow.
void run_tiles(PanelPass& pass, int64_t rows, int64_t vectors, int64_t prefetch_bytes) {
  const int64_t tallest = max_tile_rows(vectors);
  const int64_t tiles = divide_up(rows, tallest);
  const int64_t steps = std::max<int64_t>(1, tiles * pass.tap_count * pass.tap_depth);
  pass.prefetch_step =
      std::min((vectors > 3 ? 2 : 1) * kCacheLine, divide_up(prefetch_bytes, steps));
  // A single row waits for memory all the time, and a second stream only slows the first.
  if (rows == 1) pass.prefetch_step = 0;
  const int64_t missing = tiles * tallest - rows;
  const int64_t short_tiles = std::min(tiles, divide_up(missing, tallest / 3));
  int64_t row = (tiles - short_tiles) * tallest;
  if (row > 0) tile_function(tallest, vectors, pass.last_lanes)(pass, 0, tiles - short_tiles);
  for (int64_t left = short_tiles; left > 0; --left) {
    const int64_t height = divide_up(rows - row, left);
    tile_function(height, vectors, pass.last_lanes)(pass, row, 1);
    row += height;
  }
}

// Depths [begin, begin + tap_count * tap_depth) of every panel in the range.
void multiply_block(const IndirectGemm& gemm, const int64_t* taps, int64_t tap_count,
                    int64_t tap_depth, int64_t begin) {
  const Panels panels(gemm.columns);
  const int64_t depth = gemm.tap_count * gemm.tap_depth;
  const int64_t block = tap_count * tap_depth;
  const bool completes = begin + block == depth;
  const bool second_pass = completes && !gemm.epilogue.fits_in_registers();
  const int64_t last = std::min(gemm.panels.last, panels.count());
  PanelPass pass{.gemm = &gemm, .taps = taps, .tap_count = tap_count, .tap_depth = tap_depth};
  if (completes && !second_pass) pass.epilogue = gemm.epilogue;

  const int64_t first_start = panels.start(gemm.panels.first);
  const int64_t first_end = panels.start(gemm.panels.first + 1);
  int64_t start = first_start;
  int64_t end = first_end;
  for (int64_t panel = gemm.panels.first; panel < last; ++panel) {
    const int64_t vectors = (end - start) / kLanes;
    const int64_t next_end = panels.start(panel + 2);
    pass.weights = gemm.packed + start * depth + begin * (end - start);
    pass.column = start + gemm.c_offset;
    pass.last_lanes = kLanes - std::max<int64_t>(0, end - gemm.columns);

    alignas(64) float padded_bias[kMaxPanelVectors * kLanes];
    if (begin > 0 || gemm.accumulate) {
      pass.bias = nullptr;
    } else if (gemm.bias && pass.last_lanes == kLanes) {
      pass.bias = gemm.bias + start;
    } else {
      for (int64_t n = start; n < end; n += kLanes) {
        const int64_t lanes = std::min<int64_t>(kLanes, gemm.columns - n);
        store(gemm.bias ? load_first(gemm.bias + n, lanes) : zero(), padded_bias + (n - start));
      }
      pass.bias = padded_bias;
    }

    const float* next = gemm.upcoming;
    int64_t next_width = first_end - first_start;
    if (panel + 1 < last) {
      next_width = next_end - end;
      next = gemm.packed + end * depth + begin * next_width;
    } else if (!completes) {
      next = gemm.packed + first_start * depth + (begin + block) * next_width;
    }
    pass.prefetch = reinterpret_cast<const char*>(next ? next : pass.weights);
    run_tiles(pass, gemm.rows, vectors, next ? next_width * block * sizeof(float) : 0);

    if (second_pass) {
      kernels_for<EpilogueKernels, kIsa>().finish(gemm.epilogue, gemm.c, gemm.residuals, gemm.rows,
                                                  start, std::min(end, gemm.columns));
    }
    start = end;
    end = next_end;
  }
}

void multiply_indirect(const IndirectGemm& gemm) {
  if (gemm.rows == 0 || gemm.columns == 0) return;
  const int64_t depth = gemm.tap_count * gemm.tap_depth;
  // One tile reads each weight once, so blocks would only break up the stream.
  if (depth <= kMaxDepthBlock || gemm.rows <= max_tile_rows(kMaxPanelVectors)) {
    multiply_block(gemm, gemm.taps, gemm.tap_count, gemm.tap_depth, 0);
  } else if (gemm.tap_depth <= kMaxDepthBlock) {
    const int64_t blocks = divide_up(gemm.tap_count, kMaxDepthBlock / gemm.tap_depth);
    const int64_t step = divide_up(gemm.tap_count, blocks);
    for (int64_t tap = 0; tap < gemm.tap_count; tap += step) {
      multiply_block(gemm, gemm.taps + tap, std::min(step, gemm.tap_count - tap), gemm.tap_depth,
                     tap * gemm.tap_depth);
    }
  } else {
    const int64_t step = divide_up(gemm.tap_depth, divide_up(gemm.tap_depth, kMaxDepthBlock));
    for (int64_t tap = 0; tap < gemm.tap_count; ++tap) {
      for (int64_t k = 0; k < gemm.tap_depth; k += step) {
        const int64_t offset = gemm.taps[tap] + k;
        multiply_block(gemm, &offset, 1, std::min(step, gemm.tap_depth - k),
                       tap * gemm.tap_depth + k);
      }
    }
  }
}

void multiply(const Gemm& gemm) {
  const float* a[kRowBlock];
  float* c[kRowBlock];
  for (int64_t row = 0, blocks = divide_up(gemm.rows, kRowBlock); blocks > 0; --blocks) {
    const int64_t rows = divide_up(gemm.rows - row, blocks);
    for (int64_t i = 0; i < rows; ++i, ++row) {
      a[i] = gemm.a + row * gemm.a_stride;
      c[i] = gemm.c + row * gemm.c_stride;
    }
    multiply_indirect({.a = a,
                       .c = c,
                       .rows = rows,
                       .tap_depth = gemm.depth,
                       .packed = gemm.packed,
                       .bias = gemm.bias,
                       .columns = gemm.columns,
                       .accumulate = gemm.accumulate,
                       .panels = gemm.panels,
                       .lookahead = gemm.lookahead});
  }
}

int64_t panel_count(int64_t columns) { return Panels(columns).count(); }

int64_t panel_start(int64_t columns, int64_t panel) {
  return std::min(columns, Panels(columns).start(panel));
}

int64_t packed_size(int64_t depth, int64_t columns) {
  return depth * divide_up(columns, kLanes) * kLanes;
}

}  // namespace

template <>
const GemmKernels& kernels_for<GemmKernels, kIsa>() {
  static constexpr GemmKernels kTable{kLanes,      panel_count, panel_start,      packed_size,
                                      pack_panels, multiply,    multiply_indirect};
  return kTable;
}

}  // namespace oarlock::cpu
