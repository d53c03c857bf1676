// A bitonic sort. The steps whose partners are near each other run in shared memory.
#include "device/scalars.hpp"
#include "device/sorting.hpp"

namespace oarlock::gpu {
namespace {

constexpr int kChunkBits = 10;
constexpr int kChunk = 1 << kChunkBits;

// One comparison of the step with partners 2^bit apart, in the merge into runs of 2^run_bits. A
// merge's first step mirrors the upper half, so that every run ends up ascending.
GPU_DEVICE void order_pair(SortEntry* entries, int count, int pair, int run_bits, int bit) {
  const int low = (pair >> bit << (bit + 1)) + (pair & ((1 << bit) - 1));
  if (low >= count) return;
  const int high = bit + 1 == run_bits ? low ^ ((1 << run_bits) - 1) : low + (1 << bit);
  const SortEntry a = entries[low], b = entries[high];
  if (a.key < b.key || (a.key == b.key && a.position < b.position)) return;
  entries[low] = b;
  entries[high] = a;
}

struct FarStep : SortRows {
  static constexpr int kThreads = 256;

  int run_bits, bit;

  GPU_DEVICE void operator()() const {
    order_pair(entries, count, item_index<kThreads>(), run_bits, bit);
  }
};

struct NearSteps : SortRows {
  static constexpr int kThreads = kChunk / 2;
  struct Shared {
    SortEntry chunk[kChunk];
  };

  int first_run_bits, last_run_bits;

  GPU_DEVICE void operator()(Shared& shared) const {
    SortEntry* own = entries + block_x() * kChunk;
    const int size = lesser(kChunk, count - block_x() * kChunk);
    for (int i = thread_index(); i < size; i += kThreads) shared.chunk[i] = own[i];
    sync_block();
    for (int run_bits = first_run_bits; run_bits <= last_run_bits; ++run_bits) {
      for (int bit = lesser(run_bits, kChunkBits) - 1; bit >= 0; --bit) {
        order_pair(shared.chunk, size, thread_index(), run_bits, bit);
        sync_block();
      }
    }
    for (int i = thread_index(); i < size; i += kThreads) own[i] = shared.chunk[i];
  }
};

// Unsigned keys in the order of the values, with NaN as the largest and both zeros alike.
template <class T>
GPU_DEVICE uint64_t ascending_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (kIsFloat<T>) {
    if (is_nan(value)) return UINT64_MAX;
    if (value == 0) return kSign;
    const auto bits = bit_cast<uint64_t>(static_cast<double>(value));
    return value < 0 ? ~bits : bits | kSign;
  }
  return static_cast<uint64_t>(value) ^ kSign;
}

template <class T>
struct MakeKeys : TopK {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item >= rows.count) return;
    const int position = item & ((1 << rows.row_bits) - 1);
    int outer = item >> rows.row_bits;
    const int column = inner.peel(outer);
    uint64_t key = UINT64_MAX;
    if (position < length) {
      key = ascending_key(load<T>(x, (outer * length + position) * inner.value + column));
      if (wants_largest) key = ~key;
    }
    rows.entries[item] = {key, position};
  }
};

template <class T>
struct TakeFirst : TopK {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item >= result_count) return;
    int outer = item;
    const int column = inner.peel(outer);
    const int place = k.peel(outer);
    const int row = outer * inner.value + column;
    const auto position = static_cast<int>(rows.entries[(row << rows.row_bits) + place].position);
    store(values, item, load<T>(x, (outer * length + position) * inner.value + column));
    indices[item] = position;
  }
};

}  // namespace

void launch_sort(Stream& stream, const SortRows& rows) {
  const Grid chunks{divide_up(rows.count, kChunk)};
  launch(stream, chunks, NearSteps{rows, 1, lesser(rows.row_bits, kChunkBits)});
  for (int run_bits = kChunkBits + 1; run_bits <= rows.row_bits; ++run_bits) {
    for (int bit = run_bits - 1; bit >= kChunkBits; --bit) {
      launch_over(stream, rows.count / 2, FarStep{rows, run_bits, bit});
    }
    launch(stream, chunks, NearSteps{rows, run_bits, run_bits});
  }
}

void launch_top_k(Stream& stream, const TopK& top_k) {
  with_number_type(top_k.x.type, [&]<class T>(T) {
    launch_over(stream, top_k.rows.count, MakeKeys<T>{top_k});
    launch_sort(stream, top_k.rows);
    launch_over(stream, top_k.result_count, TakeFirst<T>{top_k});
  });
}

}  // namespace oarlock::gpu
