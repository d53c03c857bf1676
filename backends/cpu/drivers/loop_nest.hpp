// Nested loops over several strided tensors at once, merged into as few loops as will do.
#pragma once

#include <array>

#include "drivers/tasks.hpp"

namespace oarlock::cpu {

// The stride of `tensor` along an axis of a result of rank `rank` that it broadcasts to.
inline int64_t broadcast_stride(sdk::Tensor tensor, size_t rank, size_t axis) {
  const int64_t own = static_cast<int64_t>(axis + tensor.rank()) - static_cast<int64_t>(rank);
  return own < 0 || tensor.dim(own) == 1 ? 0 : tensor.stride(own);
}

template <size_t kTensors>
class LoopNest {
 public:
  using Offsets = std::array<int64_t, kTensors>;

  struct Loop {
    int64_t count;
    Offsets strides;
  };

  // Loops come outermost first.
  void add(int64_t count, const Offsets& strides) {
    if (count == 1) return;
    bool merges = size_ > 0;
    for (size_t i = 0; merges && i < kTensors; ++i) {
      merges = loops_[size_ - 1].strides[i] == strides[i] * count;
    }
    if (merges) count *= loops_[--size_].count;
    loops_[size_++] = {count, strides};
  }

  size_t size() const { return size_; }
  const Loop& operator[](size_t index) const { return loops_[index]; }

  Loop take(size_t index) {
    const Loop taken = loops_[index];
    for (--size_; index < size_; ++index) loops_[index] = loops_[index + 1];
    return taken;
  }
  // A loop of one turn if none is left.
  Loop take_innermost() { return size_ > 0 ? take(size_ - 1) : Loop{1, {}}; }

  int64_t count() const {
    int64_t count = 1;
    for (size_t i = 0; i < size_; ++i) count *= loops_[i].count;
    return count;
  }

  Offsets offsets(int64_t index) const {
    Offsets offsets{};
    for (size_t level = size_; level-- > 0 && index > 0;) {
      const Loop& loop = loops_[level];
      for (size_t i = 0; i < kTensors; ++i) offsets[i] += index % loop.count * loop.strides[i];
      index /= loop.count;
    }
    return offsets;
  }

 private:
  size_t size_ = 0;
  Loop loops_[sdk::Dims::kCapacity];
};

// A nest whose two inner loops go to a microkernel.
template <size_t kTensors>
struct PlaneNest {
  LoopNest<kTensors> outer;
  typename LoopNest<kTensors>::Loop rows, columns;

  // Calls `body(offsets, rows, columns)` on parts of planes, on several threads if it is worth it.
  template <class Body>
  void for_each_part(const sdk::Call& call, int64_t element_cost, const Body& body) const {
    constexpr int64_t kColumnUnit = 64, kFewRows = 32;
    const int64_t planes = outer.count();
    const int64_t all_rows = planes * rows.count;
    if (all_rows == 0 || columns.count == 0) return;
    const auto visit = [&](int64_t plane, int64_t row, int64_t row_count, int64_t column,
                           int64_t column_count) {
      auto offsets = outer.offsets(plane);
      for (size_t i = 0; i < kTensors; ++i) {
        offsets[i] += row * rows.strides[i] + column * columns.strides[i];
      }
      body(offsets, row_count, column_count);
    };
    const bool by_columns = all_rows < kFewRows && columns.count > all_rows * kColumnUnit;
    const int64_t items = by_columns ? ceil_div(columns.count, kColumnUnit) : all_rows;
    const int64_t item_size = by_columns ? all_rows * kColumnUnit : columns.count;
    for_ranges(call, items, item_size * element_cost, [&](int64_t begin, int64_t end, size_t) {
      const int64_t first = by_columns ? begin * kColumnUnit : 0;
      const int64_t last = by_columns ? std::min(end * kColumnUnit, columns.count) : columns.count;
      for_runs(by_columns ? 0 : begin, by_columns ? all_rows : end, rows.count,
               [&](int64_t plane, int64_t row, int64_t count) {
                 visit(plane, row, count, first, last - first);
               });
    });
  }
};

// A tensor seen as [outer, length, inner] around a run of its axes.
struct AxisSplit {
  int64_t outer, length, inner;

  static AxisSplit around(Ints dims, size_t first, size_t count = 1) {
    return {sdk::element_count(dims.first(first)), sdk::element_count(dims.subspan(first, count)),
            sdk::element_count(dims.subspan(first + count))};
  }
};

}  // namespace oarlock::cpu
