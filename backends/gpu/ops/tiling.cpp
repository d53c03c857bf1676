#include "ops/tiling.hpp"

#include <cmath>
#include <iterator>

namespace oarlock::gpu {
namespace {

int64_t tile_count(const Layer& layer, const TileShape& shape) {
  return layer.batches * divide_up(layer.rows, shape.rows) *
         divide_up(layer.columns, shape.columns);
}

// A rough count of the busiest multiprocessor's clock cycles. The constants are estimates for a GPU
// with 128 f32 lanes to a multiprocessor.
double estimated_cycles(const Layer& layer, const Tiling& tiling, int multiprocessors) {
  constexpr double kLanes = 128;
  // Instructions that a multiply-add costs beside itself: each float read from shared memory, and
  // each float gathered into it.
  constexpr double kPerRead = 2, kPerGather = 8;
  constexpr double kPerOutput = 32;
  // Waits that other resident blocks do not hide: at each step, at each of a thread's stores, and
  // at a block's start and end.
  constexpr double kStepWait = 300, kStoreWait = 250, kBlockWait = 1500;
  constexpr double kSplitWait = 2000, kPartialSumsPerCycle = 12;

  const TileShape& shape = kTileShapes[tiling.shape];
  const double cells = shape.rows * shape.columns;
  const double reads = 1.0 / shape.thread_rows + 1.0 / shape.thread_columns;
  const double step =
      shape.depth * (cells * (1 + kPerRead * reads) + kPerGather * (shape.rows + shape.columns));
  const double waits =
      tiling.steps * kStepWait + cells / 4 / shape.threads() * kStoreWait + kBlockWait;
  const int64_t blocks = divide_up(tile_count(layer, shape) * tiling.splits, multiprocessors);
  const int64_t waves = divide_up(blocks, shape.resident_blocks);
  return static_cast<double>(blocks) * (tiling.steps * step + kPerOutput * cells) / kLanes +
         static_cast<double>(waves) * waits +
         (tiling.splits > 1 ? kSplitWait + tiling.splits * cells / kPartialSumsPerCycle : 0);
}

// With up to `splits` blocks to a tile, of which none is idle.
Tiling split(const Layer& layer, int shape, int splits) {
  if (tile_count(layer, kTileShapes[shape]) > kCounterCount) splits = 1;
  const int64_t steps = greater<int64_t>(divide_up(layer.depth, kTileShapes[shape].depth), 1);
  const int64_t each = divide_up(steps, splits);
  return {shape, static_cast<int>(divide_up(steps, each)), static_cast<int>(each)};
}

}  // namespace

Tiling choose_tiling(const Layer& layer, const TilingPolicy& policy) {
  Tiling best;
  double fewest = HUGE_VAL;
  for (int shape = 0; shape < std::ssize(kTileShapes); ++shape) {
    if (policy.shape >= 0 && shape != policy.shape) continue;
    for (int splits = 1; splits <= kMaxSplits; splits += divide_up(splits, 3)) {
      const Tiling tiling = split(layer, shape, policy.splits > 0 ? policy.splits : splits);
      const double cycles = estimated_cycles(layer, tiling, policy.multiprocessors);
      if (cycles < fewest) best = tiling;
      fewest = lesser(fewest, cycles);
      // Splitting is only for filling the device.
      const int64_t blocks = tile_count(layer, kTileShapes[shape]) * splits;
      if (tiling.steps == 1 || blocks > 4 * policy.multiprocessors) break;
    }
  }
  return best;
}

size_t partial_sum_bytes(const Layer& layer, const Tiling& tiling) {
  if (tiling.splits == 1) return 0;
  const TileShape& shape = kTileShapes[tiling.shape];
  return tile_count(layer, shape) * tiling.splits * shape.rows * shape.columns * sizeof(float);
}

}  // namespace oarlock::gpu
