// The tiled, implicit matrix product behind convolutions and matmuls.
#include "device/epilogue.hpp"
#include "device/gemm_operands.hpp"

namespace oarlock::gpu {
namespace {

template <int kShape>
struct Gemm {
  static constexpr int kRows = kTileShapes[kShape].rows;
  static constexpr int kColumns = kTileShapes[kShape].columns;
  static constexpr int kDepth = kTileShapes[kShape].depth;
  static constexpr int kSlices = kTileShapes[kShape].slices;
  static constexpr int kThreadRows = kTileShapes[kShape].thread_rows;
  static constexpr int kThreadQuads = kTileShapes[kShape].thread_columns / 4;
  static constexpr int kThreads = kTileShapes[kShape].threads();
  static constexpr int kMinBlocks = kTileShapes[kShape].resident_blocks;
  static constexpr int kTileQuads = kRows * kColumns / 4;
  // The threads of a slice form a grid. Each owns every kDown-th row and kAcross-th quad.
  static constexpr int kAcross = kColumns / 4 / kThreadQuads;
  static constexpr int kDown = kRows / kThreadRows;

  using Rows = RowLoader<kRows, kDepth, kThreads>;
  using Columns = ColumnLoader<kColumns, kDepth, kThreads>;
  using Sums = Quad[kThreadRows][kThreadQuads];

  struct Stage {
    typename Rows::Stage rows;
    typename Columns::Stage columns;
  };
  struct Shared {
    union {
      Stage stages[2];
      Quad sums[kSlices][kTileQuads];
    };
    bool is_last;
  };

  Layer layer;
  Tiling tiling;
  Divisor row_tiles, column_tiles;
  unsigned* arrivals;

  static GPU_DEVICE int across() { return static_cast<unsigned>(thread_index()) % kAcross; }
  static GPU_DEVICE int down() { return static_cast<unsigned>(thread_index()) / kAcross % kDown; }
  static GPU_DEVICE int slice() { return static_cast<unsigned>(thread_index()) / kAcross / kDown; }

  GPU_DEVICE void operator()(Shared& shared) const {
    int batch = block_x();
    const int left = column_tiles.peel(batch) * kColumns;
    const int top = row_tiles.peel(batch) * kRows;
    const auto at = layer.batch.locate(batch);
    sum_tile(Rows(layer, at.of[0], top), Columns(layer, at.of[1], left), shared);
    if (tiling.splits > 1 && !gather_splits(shared)) return;
    float* y = static_cast<float*>(layer.y.data) + at.of[2];
    const int first_channel = layer.is_grouped ? batch * layer.output_channels.value : 0;
    if (layer.y_in_quads) return write_tile<4>(shared, top, left, first_channel, y);
    write_tile<1>(shared, top, left, first_channel, y);
  }

  // Leaves the sums over this block's part of the depth in `shared.sums[0]`.
  GPU_DEVICE void sum_tile(Rows rows, Columns columns, Shared& shared) const {
    const int first = block_y() * tiling.steps * kDepth;
    const int end = first + lesser(tiling.steps * kDepth, layer.depth - first);
    Sums sums = {};
    // Each turn multiplies one step and brings in the next. The first has nothing to multiply.
    for (int depth = first - kDepth, stage = 0; depth < end; depth += kDepth, stage ^= 1) {
      const int next = depth + kDepth;
      if (next < end) {
        rows.fetch(layer, next);
        columns.fetch(layer, next);
      }
      if (depth >= first) multiply(shared.stages[stage], sums);
      if (next < end) {
        rows.stash(layer, next, shared.stages[stage ^ 1].rows);
        columns.stash(shared.stages[stage ^ 1].columns);
      }
      sync_block();
    }
    GPU_UNROLL
    for (int i = 0; i < kThreadRows; ++i) {
      Quad* row = shared.sums[slice()] + (down() + i * kDown) * (kColumns / 4);
      GPU_UNROLL
      for (int j = 0; j < kThreadQuads; ++j) row[across() + j * kAcross] = sums[i][j];
    }
    sync_block();
    if constexpr (kSlices > 1) {
      GPU_UNROLL
      for (int first = 0; first < kTileQuads; first += kThreads) {
        const int quad = first + thread_index();
        Quad total = shared.sums[0][quad];
        GPU_UNROLL
        for (int i = 1; i < kSlices; ++i) total = total + shared.sums[i][quad];
        shared.sums[0][quad] = total;
      }
      sync_block();
    }
  }

  static GPU_DEVICE void multiply(const Stage& stage, Sums& sums) {
    constexpr int kSliceQuads = kDepth / 4 / kSlices;
    GPU_UNROLL
    for (int step = 0; step < kSliceQuads; ++step) {
      const int quad = slice() * kSliceQuads + step;
      Quad inputs[kThreadRows];
      GPU_UNROLL
      for (int i = 0; i < kThreadRows; ++i) inputs[i] = stage.rows[down() + i * kDown][quad];
      GPU_UNROLL
      for (int lane = 0; lane < 4; ++lane) {
        GPU_UNROLL
        for (int j = 0; j < kThreadQuads; ++j) {
          const Quad weights = stage.columns[4 * quad + lane][across() + j * kAcross];
          GPU_UNROLL
          for (int i = 0; i < kThreadRows; ++i) add_scaled(sums[i][j], inputs[i][lane], weights);
        }
      }
    }
  }

  // The block that arrives last adds up all parts of the tile in their own order, so the result
  // does not depend on which one that is. The others get false.
  GPU_DEVICE bool gather_splits(Shared& shared) const {
    constexpr int kCount = kTileQuads / kThreads;
    Quad* parts = reinterpret_cast<Quad*>(tiling.partial_sums) +
                  block_x() * tiling.splits * kTileQuads + thread_index();
    Quad* own = shared.sums[0] + thread_index();
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      parts[block_y() * kTileQuads + i * kThreads] = own[i * kThreads];
    }
    fence_device();
    sync_block();
    if (thread_index() == 0) {
      shared.is_last = static_cast<int>(atomic_add(arrivals + block_x(), 1U)) + 1 == tiling.splits;
      if (shared.is_last) arrivals[block_x()] = 0;
    }
    sync_block();
    if (!shared.is_last) return false;
    fence_device();
    Quad totals[kCount] = {};
    for (int split = 0; split < tiling.splits; ++split) {
      GPU_UNROLL
      for (int i = 0; i < kCount; ++i) {
        totals[i] = totals[i] + parts[split * kTileQuads + i * kThreads];
      }
    }
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) own[i * kThreads] = totals[i];
    sync_block();
    return true;
  }

  // From shared memory, so that neighbouring threads write neighbouring channels.
  template <int kLanes>
  GPU_DEVICE void write_tile(const Shared& shared, int top, int left, int first_channel,
                             float* y) const {
    constexpr int kWriters = kColumns / kLanes;
    const int column = thread_index() % kWriters * kLanes;
    if (left + column >= layer.columns) return;
    int cell = left + column;
    const int channel = first_channel + layer.output_channels.peel(cell);
    const Pixel within_block = layer.shuffle.block.pixel(cell);
    const Finisher<kLanes> finish(layer.epilogue, channel);
    const int rows = lesser(kRows, layer.rows - top);
    GPU_KEEP_ROLLED
    for (int row = thread_index() / kWriters; row < rows; row += kThreads / kWriters) {
      Pixel pixel = layer.row_pixels.pixel(top + row);
      if (layer.shuffle.is_used && !move_to_output(pixel, within_block)) continue;
      const auto sums = load_floats<kLanes>(reinterpret_cast<const float*>(shared.sums[0]) +
                                            row * kColumns + column);
      store_floats(y + layer.y_strides.offset(pixel, channel), finish(pixel, sums));
    }
  }

  // False if the pixel is cropped away.
  GPU_DEVICE bool move_to_output(Pixel& pixel, const Pixel& within_block) const {
    const PixelShuffle& shuffle = layer.shuffle;
    bool inside = true;
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      int& place = pixel.place[axis];
      place =
          place * shuffle.block.sizes[axis].value + within_block.place[axis] - shuffle.crop[axis];
      inside &= place >= 0 && place < shuffle.output[axis];
    }
    return inside;
  }
};

template <int kShape>
void launch_shape(Stream& stream, const Layer& layer, const Tiling& tiling) {
  using Kernel = Gemm<kShape>;
  const Divisor rows(divide_up(layer.rows, Kernel::kRows));
  const Divisor columns(divide_up(layer.columns, Kernel::kColumns));
  launch(stream, {int64_t{layer.batches} * rows.value * columns.value, tiling.splits},
         Kernel{layer, tiling, rows, columns, zeroed_counters(stream)});
}

}  // namespace

void launch_gemm(Stream& stream, const Layer& layer, const Tiling& tiling) {
  constexpr decltype(&launch_gemm) kLaunchers[] = {
      launch_shape<0>, launch_shape<1>, launch_shape<2>, launch_shape<3>, launch_shape<4>};
  static_assert(std::extent_v<decltype(kLaunchers)> == std::extent_v<decltype(kTileShapes)>);
  kLaunchers[tiling.shape](stream, layer, tiling);
}

}  // namespace oarlock::gpu
