#include "micro/gemm_panels.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {
namespace {

// Rows of B that go through every panel together, so that each page of B is visited once.
constexpr int64_t kRowBlock = 32;

void copy_rows(const float* b, int64_t depth_stride, int64_t depth, int64_t columns, int64_t width,
               float* panel) {
  for (int64_t k = 0; k < depth; ++k, b += depth_stride, panel += width) {
    int64_t n = 0;
    for (; n + kLanes <= columns; n += kLanes) store(load(b + n), panel + n);
    if (n < width) store(load_first(b + n, columns - n), panel + n);
  }
}

// Moves four depths of kLanes columns: each 128-bit block of the vectors is a 4x4 transpose.
HWY_INLINE void transpose_four(const float* b, int64_t column_stride, float* to, int64_t width) {
  const hn::Repartition<double, FloatTag> pairs;
  const auto blocks = [&](auto self, auto tag, const float* from) OARLOCK_INLINE {
    constexpr int64_t kCount = hn::MaxLanes(decltype(tag){});
    if constexpr (kCount <= 4) {
      return hn::LoadU(tag, from);
    } else {
      const hn::Half<decltype(tag)> half;
      return hn::Combine(tag, self(self, half, from + kCount / 2 * column_stride),
                         self(self, half, from));
    }
  };
  Vec in[4];
  unroll<4>([&](auto i) OARLOCK_INLINE { in[i] = blocks(blocks, kFloats, b + i * column_stride); });
  const auto emit = [&](Vec left, Vec right, float* at) OARLOCK_INLINE {
    const auto a = hn::BitCast(pairs, left);
    const auto c = hn::BitCast(pairs, right);
    store(hn::BitCast(kFloats, hn::InterleaveLower(pairs, a, c)), at);
    store(hn::BitCast(kFloats, hn::InterleaveUpper(pairs, a, c)), at + width);
  };
  emit(hn::InterleaveLower(kFloats, in[0], in[1]), hn::InterleaveLower(kFloats, in[2], in[3]), to);
  emit(hn::InterleaveUpper(kFloats, in[0], in[1]), hn::InterleaveUpper(kFloats, in[2], in[3]),
       to + 2 * width);
}

void gather_columns(const float* b, int64_t depth_stride, int64_t column_stride, int64_t depth,
                    int64_t columns, int64_t width, float* panel) {
  for (int64_t n = 0; n < width; n += kLanes) {
    const float* const from = b + n * column_stride;
    const int64_t lanes = std::min<int64_t>(kLanes, columns - n);
    int64_t k = 0;
    if (depth_stride == 1 && lanes == kLanes) {
      for (; k + 4 <= depth; k += 4) {
        transpose_four(from + k, column_stride, panel + k * width + n, width);
      }
    }
    for (; k < depth; ++k) {
      float* const to = panel + k * width + n;
      store(zero(), to);
      for (int64_t i = 0; i < lanes; ++i) to[i] = from[i * column_stride + k * depth_stride];
    }
  }
}

}  // namespace

void pack_panels(const float* b, int64_t depth_stride, int64_t column_stride, int64_t depth,
                 int64_t columns, float* packed) {
  const Panels panels(columns);
  const int64_t block = column_stride == 1 ? kRowBlock : depth;
  for (int64_t k = 0; k < depth; k += block) {
    const int64_t rows = std::min(block, depth - k);
    for (int64_t panel = 0, start = 0; panel < panels.count(); ++panel) {
      const int64_t width = panels.start(panel + 1) - start;
      const int64_t real = std::min(width, columns - start);
      const float* const from = b + k * depth_stride + start * column_stride;
      float* const to = packed + start * depth + k * width;
      if (column_stride == 1) {
        copy_rows(from, depth_stride, rows, real, width, to);
      } else {
        gather_columns(from, depth_stride, column_stride, rows, real, width, to);
      }
      start += width;
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
