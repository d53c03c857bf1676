// Fetches what a later piece of work needs into L2, a few lines at a time while arithmetic goes on.
//
// Tiles jump between rows in an order that hardware prefetchers do not follow, and a burst of
// prefetches would stall as a burst of loads does.
#pragma once

#include <algorithm>
#include <cstdint>

namespace oarlock::cpu {

class Lookahead {
 public:
  // `rows` rows of `runs` runs of `bytes`.
  struct Box {
    const void* first;
    int64_t bytes;
    int64_t runs = 1;
    int64_t run_stride = 0;
    int64_t rows = 1;
    int64_t row_stride = 0;
  };

  // Forgets whatever has not been fetched.
  void clear() {
    count_ = box_ = 0;
    lines_ = row_ = run_ = left_ = 0;
    credit_ = kNever;
  }

  // A box that does not fit is dropped.
  void add(const Box& box) {
    if (count_ == kMaxBoxes || box.bytes <= 0 || box.runs <= 0 || box.rows <= 0) return;
    boxes_[count_++] = box;
    lines_ += box.rows * box.runs * (box.bytes / kLine + 1);
  }

  // Paces the boxes over about so many cycles of work.
  void start(double cycles) {
    if (count_ == 0) return;
    interval_ = std::max(kShortestInterval, static_cast<int64_t>(cycles * kBurst / lines_));
    credit_ = 0;
  }

  // Kernels report their work as they go.
  void spend(int64_t cycles) {
    credit_ -= cycles;
    if (credit_ < 0) [[unlikely]] {
      fetch();
    }
  }

 private:
  static constexpr int kMaxBoxes = 8;
  static constexpr int64_t kLine = 64;
  static constexpr int64_t kBurst = 16;
  static constexpr int64_t kLongestBurst = 64;
  static constexpr int64_t kShortestInterval = 4 * kBurst;
  static constexpr int64_t kNever = INT64_MAX;

  [[gnu::noinline]] void fetch() {
    int64_t lines = 0;
    for (; credit_ < 0 && lines < kLongestBurst; lines += kBurst) credit_ += interval_;
    credit_ = std::max<int64_t>(credit_, 0);
    while (lines > 0) {
      if (left_ == 0 && !next_run()) {
        credit_ = kNever;
        return;
      }
      const int64_t count = std::min(lines, left_);
      for (int64_t i = 0; i < count; ++i) __builtin_prefetch(next_ + i * kLine, 0, 2);
      next_ += count * kLine;
      left_ -= count;
      lines -= count;
    }
  }

  bool next_run() {
    if (box_ == count_) return false;
    const Box& box = boxes_[box_];
    next_ = static_cast<const char*>(box.first) + row_ * box.row_stride + run_ * box.run_stride;
    const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(next_) % kLine);
    left_ = (skew + box.bytes + kLine - 1) / kLine;
    if (++run_ == box.runs) run_ = 0, ++row_;
    if (row_ == box.rows) row_ = 0, ++box_;
    return true;
  }

  Box boxes_[kMaxBoxes];
  int count_ = 0;
  int box_ = 0;
  int64_t row_ = 0;
  int64_t run_ = 0;
  const char* next_ = nullptr;
  int64_t left_ = 0;  // Lines of the current run.
  int64_t lines_ = 0;
  int64_t interval_ = 0;  // Cycles for each burst.
  int64_t credit_ = kNever;
};

}  // namespace oarlock::cpu
