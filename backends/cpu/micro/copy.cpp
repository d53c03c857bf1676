#include "micro/copy.hpp"

#include <cstring>

#include "micro/vector_loop.hpp"

namespace oarlock::cpu {
namespace {

template <int kSize>
void copy_elements(const MatrixCopy& job) {
  const int64_t from_step = job.from_column_stride * kSize;
  const int64_t to_step = job.to_column_stride * kSize;
  const int64_t columns = job.columns;
  for (int64_t row = 0; row < job.rows; ++row) {
    const char* from = static_cast<const char*>(job.from) + row * job.from_row_stride * kSize;
    char* to = static_cast<char*>(job.to) + row * job.to_row_stride * kSize;
    if (from_step == kSize && to_step == kSize) {
      std::memcpy(to, from, columns * kSize);
      continue;
    }
    for (int64_t i = 0; i < columns; ++i) {
      std::memcpy(to + i * to_step, from + i * from_step, kSize);
    }
  }
}

// Elements of four bytes travel as floats; no arithmetic touches them.
struct Floats {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t to_stride;
  int64_t rows, columns;  // Of the destination.
};

void copy_short_rows(Floats job) {
  for (int64_t row = 0; row < job.rows;
       ++row, job.from += job.from_stride, job.to += job.to_stride) {
    for_each_vector(job.columns,
                    [&](int64_t i, auto part) { part.store(part.load(job.from + i), job.to + i); });
  }
}

void fill_rows(Floats job) {
  for (int64_t row = 0; row < job.rows;
       ++row, job.from += job.from_stride, job.to += job.to_stride) {
    float value;
    std::memcpy(&value, job.from, sizeof value);
    for_each_vector(job.columns,
                    [&](int64_t i, auto part) { part.store(splat(value), job.to + i); });
  }
}

// Two rounds of interleaving transpose a square of four.
HWY_INLINE void transpose_four(const float* from, int64_t from_stride, float* to,
                               int64_t to_stride) {
  const hn::Full128<float> tag;
  const auto a = hn::LoadU(tag, from), b = hn::LoadU(tag, from + from_stride);
  const auto c = hn::LoadU(tag, from + 2 * from_stride), d = hn::LoadU(tag, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveLower(tag, a, c), ac_high = hn::InterleaveUpper(tag, a, c);
  const auto bd_low = hn::InterleaveLower(tag, b, d), bd_high = hn::InterleaveUpper(tag, b, d);
  hn::StoreU(hn::InterleaveLower(tag, ac_low, bd_low), tag, to);
  hn::StoreU(hn::InterleaveUpper(tag, ac_low, bd_low), tag, to + to_stride);
  hn::StoreU(hn::InterleaveLower(tag, ac_high, bd_high), tag, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(tag, ac_high, bd_high), tag, to + 3 * to_stride);
}

// Needs four rows and four columns. The last square overlaps the one before rather than being cut.
void transpose(const Floats& job) {
  // A block uses up the cache lines that it touches, on both sides, before they are evicted.
  constexpr int64_t kBand = 64, kStrip = 16;
  const auto [from, from_stride, to, to_stride, rows, columns] = job;
  for (int64_t band = 0; band < rows; band += kBand) {
    const int64_t band_end = std::min(band + kBand, rows);
    for (int64_t strip = 0; strip < columns; strip += kStrip) {
      const int64_t strip_end = std::min(strip + kStrip, columns);
      for (int64_t next_row = band; next_row < band_end; next_row += 4) {
        const int64_t row = std::min(next_row, rows - 4);
        for (int64_t next_column = strip; next_column < strip_end; next_column += 4) {
          const int64_t column = std::min(next_column, columns - 4);
          transpose_four(from + column * from_stride + row, from_stride,
                         to + row * to_stride + column, to_stride);
        }
      }
    }
  }
}

// Planes to pixels of two or three channels. Gives the number of rows done.
int64_t interleave(const Floats& job) {
  int64_t row = 0;
  for (; row + kLanes <= job.rows; row += kLanes) {
    const float* from = job.from + row;
    const Vec a = load(from), b = load(from + job.from_stride);
    if (job.columns == 2) {
      hn::StoreInterleaved2(a, b, kFloats, job.to + 2 * row);
    } else {
      hn::StoreInterleaved3(a, b, load(from + 2 * job.from_stride), kFloats, job.to + 3 * row);
    }
  }
  return row;
}

// Pixels of two or three channels to planes. Gives the number of columns done.
int64_t deinterleave(const Floats& job) {
  int64_t column = 0;
  for (; column + kLanes <= job.columns; column += kLanes) {
    Vec a, b, c;
    float* to = job.to + column;
    if (job.rows == 2) {
      hn::LoadInterleaved2(kFloats, job.from + 2 * column, a, b);
    } else {
      hn::LoadInterleaved3(kFloats, job.from + 3 * column, a, b, c);
      store(c, to + 2 * job.to_stride);
    }
    store(a, to);
    store(b, to + job.to_stride);
  }
  return column;
}

void copy_floats(MatrixCopy job) {
  // Past this length the C library's copy is the faster.
  constexpr int64_t kShortRow = 256;
  if (job.to_column_stride != 1) return copy_elements<4>(job);
  Floats floats{static_cast<const float*>(job.from),
                job.from_row_stride,
                static_cast<float*>(job.to),
                job.to_row_stride,
                job.rows,
                job.columns};
  if (job.from_column_stride == 0) return fill_rows(floats);
  if (job.from_column_stride == 1) {
    return job.columns <= kShortRow ? copy_short_rows(floats) : copy_elements<4>(job);
  }
  if (job.from_row_stride == 1 && job.rows > 1 && job.columns > 1) {
    floats.from_stride = job.from_column_stride;
    if (job.rows >= 4 && job.columns >= 4) return transpose(floats);
    if (job.columns < 4 && job.to_row_stride == job.columns) {
      const int64_t done = interleave(floats);
      job.from = floats.from + done;
      job.to = floats.to + done * job.columns;
      job.rows -= done;
    } else if (job.rows < 4 && job.from_column_stride == job.rows) {
      const int64_t done = deinterleave(floats);
      job.from = floats.from + done * job.rows;
      job.to = floats.to + done;
      job.columns -= done;
    }
  }
  copy_elements<4>(job);
}

void copy(const MatrixCopy& job) {
  switch (job.element_size) {
    case 1:
      return copy_elements<1>(job);
    case 2:
      return copy_elements<2>(job);
    case 4:
      return copy_floats(job);
    case 8:
      return copy_elements<8>(job);
    default:
      return copy_elements<16>(job);
  }
}

}  // namespace

template <>
const CopyKernels& kernels_for<CopyKernels, kIsa>() {
  static constexpr CopyKernels kTable{copy};
  return kTable;
}

}  // namespace oarlock::cpu
