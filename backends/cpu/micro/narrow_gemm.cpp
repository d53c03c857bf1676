#include "micro/narrow_gemm.hpp"

#include <cstring>

#include "micro/simd.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kColumns = kLanes / 4;
constexpr int kRows = 8;

// Each group of columns has a vector for its bias, and then one for each four steps of the depth.
int64_t packed_size(int64_t depth, int64_t columns) {
  return (columns + kColumns - 1) / kColumns * (depth / 4 + 1) * kLanes;
}

void pack(const float* b, const float* bias, int64_t depth, int64_t columns, float* packed) {
  std::memset(packed, 0, packed_size(depth, columns) * sizeof(float));
  for (int64_t column = 0; column < columns; ++column) {
    float* to = packed + column / kColumns * (depth / 4 + 1) * kLanes + column % kColumns * 4;
    *to = bias[column];
    for (int64_t k = 0; k < depth; k += 4) {
      std::memcpy(to += kLanes, b + column * depth + k, 4 * sizeof(float));
    }
  }
}

// Lane i of each block of four is the sum of that block in `sums[i]`.
HWY_INLINE Vec add_within_blocks(const Vec* sums) {
  const auto fold = [](Vec a, Vec b) OARLOCK_INLINE {
    return hn::InterleaveLower(kFloats, a, b) + hn::InterleaveUpper(kFloats, a, b);
  };
  return fold(fold(sums[0], sums[2]), fold(sums[1], sums[3]));
}

HWY_INLINE void store_blocks(Vec v, float* to, int64_t stride) {
  float lanes[kLanes];
  store(v, lanes);
  unroll<kColumns>([&](auto i) OARLOCK_INLINE { std::memcpy(to + i * stride, lanes + 4 * i, 16); });
}

void multiply(const NarrowGemm& shared) {
  const NarrowGemm gemm = shared;  // A copy that the stores cannot alias.
  for (int64_t top = 0; top < gemm.rows; top += kRows) {
    const float* a[kRows];
    unroll<kRows>([&](auto row) OARLOCK_INLINE {
      a[row] = gemm.a + std::min<int64_t>(top + row, gemm.rows - 1) * gemm.a_stride;
    });
    const float* weights = gemm.packed;
    for (int64_t column = 0; column < gemm.columns; column += kColumns) {
      gemm.lookahead->spend(gemm.depth + 2 * kRows);
      Vec sums[kRows];
      unroll<kRows>([&](auto row) OARLOCK_INLINE { sums[row] = load(weights); });
      weights += kLanes;
      for (int64_t k = 0; k < gemm.depth; k += 4, weights += kLanes) {
        const Vec b = load(weights);
        unroll<kRows>([&](auto row) OARLOCK_INLINE {
          sums[row] = hn::MulAdd(hn::LoadDup128(kFloats, a[row] + k), b, sums[row]);
        });
      }
      float* const to = gemm.c + column * gemm.c_stride + top;
      store_blocks(add_within_blocks(sums), to, gemm.c_stride);
      store_blocks(add_within_blocks(sums + 4), to + 4, gemm.c_stride);
    }
  }
}

}  // namespace

template <>
const NarrowGemmKernels& kernels_for<NarrowGemmKernels, kIsa>() {
  static constexpr NarrowGemmKernels kTable{kColumns, packed_size, pack, multiply};
  return kTable;
}

}  // namespace oarlock::cpu
