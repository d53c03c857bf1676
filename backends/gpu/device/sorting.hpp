// A stable sort of rows of keys, and `top_k` on top of it.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

struct alignas(16) SortEntry {
  uint64_t key;
  int64_t position;  // Breaks ties.
};

// Rows lie side by side, each padded to a power of two with entries that sort last.
struct SortRows {
  SortEntry* entries = nullptr;
  int row_bits = 0;
  int count = 0;  // Of all entries.
};

struct TopK {
  Source x;  // Dense, as [outer, length, inner].
  Target values;
  int64_t* indices = nullptr;
  int length = 0;
  Divisor inner, k;
  int result_count = 0;
  bool wants_largest = true;
  SortRows rows;
};

void launch_sort(Stream& stream, const SortRows& rows);
void launch_top_k(Stream& stream, const TopK& top_k);

}  // namespace oarlock::gpu
