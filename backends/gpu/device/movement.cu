#include "device/movement.hpp"
#include "device/units.hpp"

namespace oarlock::gpu {
namespace {

template <class Unit>
struct CopyUnits : Copy {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item >= nest.count) return;
    const auto at = nest.locate(item);
    set_element<Unit>(y, at.of[1], element_at<Unit>(x, at.of[0]));
  }
};

// Through shared memory, so that both reads and writes are coalesced.
template <class Unit>
struct TransposeTiles : Transposition {
  static constexpr int kThreads = 256;
  static constexpr int kRowsAtOnce = kThreads / kTile;
  // The spare column spreads a column's cells over all banks.
  struct Shared {
    Unit tile[kTile][kTile + 1];
  };

  Divisor row_tiles, column_tiles;

  GPU_DEVICE void operator()(Shared& shared) const {
    int block = block_x();
    const int left = column_tiles.peel(block) * kTile;
    const int top = row_tiles.peel(block) * kTile;
    const auto at = matrices.locate(block);
    const int fast = thread_index() % kTile;
    GPU_UNROLL
    for (int pass = 0; pass < kTile; pass += kRowsAtOnce) {
      const int slow = pass + thread_index() / kTile;
      if (top + slow >= rows || left + fast >= columns) continue;
      shared.tile[slow][fast] =
          element_at<Unit>(x, at.of[0] + (top + slow) * x_row_stride + left + fast);
    }
    sync_block();
    GPU_UNROLL
    for (int pass = 0; pass < kTile; pass += kRowsAtOnce) {
      const int slow = pass + thread_index() / kTile;
      if (top + fast >= rows || left + slow >= columns) continue;
      set_element<Unit>(y, at.of[1] + (left + slow) * y_column_stride + top + fast,
                        shared.tile[fast][slow]);
    }
  }
};

// The cell that a position outside an axis of `size` reads.
GPU_DEVICE int continued(Border border, int64_t position, int64_t size) {
  if (border == Border::kEdge || size == 1) return position < 0 ? 0 : static_cast<int>(size - 1);
  const int64_t period = border == Border::kWrap ? size : 2 * size - 2;
  int64_t phase = position % period;
  if (phase < 0) phase += period;
  return static_cast<int>(phase < size ? phase : period - phase);
}

template <class Unit>
struct Extend : Extension {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item < count) set_element<Unit>(y, item, source(item));
  }

  GPU_DEVICE Unit source(int item) const {
    int offset = 0;
    for (int i = 0; i < rank; ++i) {
      const Axis& axis = axes[i];
      int64_t position = axis.output.peel(item) - axis.start;
      if (position < 0 || position >= axis.input) {
        if (border == Border::kConstant) return value ? element_at<Unit>(value, 0) : Unit{};
        position = continued(border, position, axis.input);
      }
      offset += static_cast<int>(position) * axis.stride;
    }
    return element_at<Unit>(x, offset);
  }
};

}  // namespace

void launch_copy(Stream& stream, const Copy& copy) {
  with_unit(copy.unit_bytes,
            [&]<class Unit>(Unit) { launch_over(stream, copy.nest.count, CopyUnits<Unit>{copy}); });
}

void launch_transposition(Stream& stream, const Transposition& transposition) {
  const Divisor rows(divide_up(transposition.rows, Transposition::kTile));
  const Divisor columns(divide_up(transposition.columns, Transposition::kTile));
  const Grid grid{int64_t{transposition.matrices.count} * rows.value * columns.value};
  with_unit(transposition.unit_bytes, [&]<class Unit>(Unit) {
    launch(stream, grid, TransposeTiles<Unit>{transposition, rows, columns});
  });
}

void launch_extension(Stream& stream, const Extension& extension) {
  with_unit(extension.unit_bytes, [&]<class Unit>(Unit) {
    launch_over(stream, extension.count, Extend<Unit>{extension});
  });
}

}  // namespace oarlock::gpu
