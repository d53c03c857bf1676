// Bringing one step of a tile's operands into shared memory. Each loader fetches into registers
// before the block multiplies the previous step, and stashes afterwards, which hides the wait.
#pragma once

#include "device/elements.hpp"
#include "device/layer.hpp"

namespace oarlock::gpu {

// Gathers the windows of the tile's rows straight from the image. A thread serves one quad of the
// depth in several rows.
template <int kRows, int kDepth, int kThreads>
class RowLoader {
 public:
  static constexpr int kQuads = kDepth / 4;
  // The spare quad puts neighbouring rows in different banks.
  using Stage = Quad[kRows][kQuads + 1];

  GPU_DEVICE RowLoader(const Layer& layer, int offset, int first_row)
      : x_(static_cast<const float*>(layer.x.data) + offset) {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      // Rows past the end repeat the last, and are never stored.
      corners_[i] = layer.row_pixels.pixel(lesser(first_row + row(i), layer.rows - 1));
      GPU_UNROLL
      for (int axis = 0; axis < kSpatialAxes; ++axis) {
        const WindowAxis& window = layer.window[axis];
        int& place = corners_[i].place[axis];
        place = place * window.stride - static_cast<int>(window.pad_start);
      }
    }
  }

  GPU_DEVICE void fetch(const Layer& layer, int first_depth) {
    const int depth = first_depth + 4 * quad();
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) fetched_[i] = {};
    if (layer.x_in_quads) {
      for_each_cell(layer, depth, [&](int i, const float* x) { fetched_[i] = load_floats<4>(x); });
      return;
    }
    GPU_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      for_each_cell(layer, depth + lane, [&](int i, const float* x) { fetched_[i][lane] = *x; });
    }
  }

  GPU_DEVICE void stash(const Layer& layer, int first_depth, Stage& stage) {
    if (layer.input_gate.data) apply_gate(layer, first_depth + 4 * quad());
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) stage[row(i)][quad()] = fetched_[i];
  }

 private:
  static constexpr int kRowsAtOnce = kThreads / kQuads;
  static constexpr int kCount = kRows / kRowsAtOnce;
  static_assert(kRows % kRowsAtOnce == 0);

  static GPU_DEVICE int quad() { return static_cast<unsigned>(thread_index()) % kQuads; }
  static GPU_DEVICE int row(int i) {
    return static_cast<unsigned>(thread_index()) / kQuads + i * kRowsAtOnce;
  }

  // Calls `read(i, address)` for each row whose window has a cell inside the image at this depth.
  template <class Read>
  GPU_DEVICE void for_each_cell(const Layer& layer, int depth, Read read) const {
    const bool in_depth = depth < layer.depth;
    const int channel = layer.input_channels.peel(depth);
    const Pixel tap = layer.taps.pixel(depth);
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      Pixel cell = corners_[i];
      bool inside = in_depth;
      GPU_UNROLL
      for (int axis = 0; axis < kSpatialAxes; ++axis) {
        const WindowAxis& window = layer.window[axis];
        cell.place[axis] += tap.place[axis] * window.dilation;
        inside &= static_cast<unsigned>(cell.place[axis]) < static_cast<unsigned>(window.input);
      }
      if (inside) read(i, x_ + layer.x_strides.offset(cell, channel));
    }
  }

  GPU_DEVICE void apply_gate(const Layer& layer, int channel) {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const float* gate = layer.input_gate.data + corners_[i].image * layer.input_gate.image_stride;
      GPU_UNROLL
      for (int lane = 0; lane < 4; ++lane) {
        fetched_[i][lane] *= channel + lane < layer.depth ? gate[channel + lane] : 0;
      }
    }
  }

  const float* x_;
  Pixel corners_[kCount];
  Quad fetched_[kCount];
};

// A thread serves one quad of the columns at several depths.
template <int kColumns, int kDepth, int kThreads>
class ColumnLoader {
 public:
  static constexpr int kQuads = kColumns / 4;
  using Stage = Quad[kDepth][kQuads];

  GPU_DEVICE ColumnLoader(const Layer& layer, int offset, int first_column)
      : weights_(static_cast<const float*>(layer.weights.data) + offset),
        column_(first_column + 4 * quad()) {}

  GPU_DEVICE void fetch(const Layer& layer, int first_depth) {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      fetched_[i] = {};
      const int depth = first_depth + level(i);
      if (!has_level(i) || depth >= layer.depth || column_ >= layer.columns) continue;
      const float* row = weights_ + depth * layer.weight_depth_stride;
      if (layer.weights_in_quads) {
        fetched_[i] = load_floats<4>(row + column_);
      } else {
        fetched_[i] = each_lane<float, 4>([&](int lane) {
          return row[lesser(column_ + lane, layer.columns - 1) * layer.weight_column_stride];
        });
      }
    }
  }

  GPU_DEVICE void stash(Stage& stage) const {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (has_level(i)) stage[level(i)][quad()] = fetched_[i];
    }
  }

 private:
  static constexpr int kLevelsAtOnce = kThreads / kQuads;
  static constexpr int kCount = (kDepth + kLevelsAtOnce - 1) / kLevelsAtOnce;

  static GPU_DEVICE int quad() { return static_cast<unsigned>(thread_index()) % kQuads; }
  static GPU_DEVICE int level(int i) {
    return static_cast<unsigned>(thread_index()) / kQuads + i * kLevelsAtOnce;
  }
  static GPU_DEVICE bool has_level(int i) {
    return kDepth % kLevelsAtOnce == 0 || level(i) < kDepth;
  }

  const float* weights_;
  int column_;
  Quad fetched_[kCount];
};

}  // namespace oarlock::gpu
