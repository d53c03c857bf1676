#include "micro/matvec.hpp"

#include "micro/vector_loop.hpp"

namespace oarlock::cpu {
namespace {

template <int kRows>
HWY_INLINE void dot_rows(const float* top, int64_t stride, int64_t columns, const float* vector,
                         float* out) {
  Vec sums[kRows];
  unroll<kRows>([&](auto row) OARLOCK_INLINE { sums[row] = zero(); });
  for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
    const Vec factor = part.load(vector + i);
    unroll<kRows>([&](auto row) OARLOCK_INLINE {
      sums[row] = hn::MulAdd(part.load(top + row * stride + i), factor, sums[row]);
    });
  });
  unroll<kRows>([&](auto row)
                    OARLOCK_INLINE { out[row] = hn::GetLane(hn::SumOfLanes(kFloats, sums[row])); });
}

void dot_each_row(FloatRows matrix, const float* vector, float* out) {
  const auto [data, stride, rows, columns] = matrix;
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    dot_rows<4>(data + row * stride, stride, columns, vector, out + row);
  }
  for (; row < rows; ++row) dot_rows<1>(data + row * stride, stride, columns, vector, out + row);
}

template <int kRows>
HWY_INLINE void add_rows(const float* top, int64_t stride, int64_t columns, const float* factors,
                         float* sums) {
  Vec splats[kRows];
  unroll<kRows>([&](auto row) OARLOCK_INLINE { splats[row] = splat(factors[row]); });
  for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
    Vec sum = part.load(top + i) * splats[0];
    unroll<kRows - 1>([&](auto row) OARLOCK_INLINE {
      sum = hn::MulAdd(part.load(top + (row + 1) * stride + i), splats[row + 1], sum);
    });
    store(load(sums + i) + sum, sums + i);
  });
}

void dot_each_column(FloatRows matrix, const float* vector, float* out) {
  constexpr int64_t kBand = 1024;
  alignas(64) float sums[kBand];
  const int64_t stride = matrix.stride;
  for (int64_t band = 0; band < matrix.columns; band += kBand) {
    const int64_t columns = std::min(kBand, matrix.columns - band);
    const float* data = matrix.data + band;
    for (int64_t i = 0; i < columns; i += kLanes) store(zero(), sums + i);
    int64_t row = 0;
    for (; row + 8 <= matrix.rows; row += 8) {
      add_rows<8>(data + row * stride, stride, columns, vector + row, sums);
    }
    for (; row < matrix.rows; ++row) {
      add_rows<1>(data + row * stride, stride, columns, vector + row, sums);
    }
    for_each_vector(columns,
                    [&](int64_t i, auto part) { part.store(load(sums + i), out + band + i); });
  }
}

}  // namespace

template <>
const MatvecKernels& kernels_for<MatvecKernels, kIsa>() {
  static constexpr MatvecKernels kTable{dot_each_row, dot_each_column};
  return kTable;
}

}  // namespace oarlock::cpu
