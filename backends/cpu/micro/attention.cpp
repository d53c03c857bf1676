#include "micro/attention.hpp"

#include <cfloat>

#include "micro/copy.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kMaxVectors = kRegisters == 32 ? 4 : 2;
constexpr int kMaxRows = 6;
// The length of a row in every scratch matrix, each of which has a column for each query.
constexpr int64_t kWidth = kMaxVectors * kLanes;
constexpr int64_t kMaxKeys = 66;

// c = a b, plus c times `carry` if there is one.
struct Product {
  StridedMatrix a;
  const float* b;
  float* c;
  int64_t depth;
  const float* carry;
  Lookahead* lookahead;
};

template <int kRows, int kVectors>
void multiply_tiles(const Product& product, int64_t top, int64_t tiles) {
  const auto [a, b, c, depth, carry, lookahead] = product;
  for (; tiles > 0; --tiles, top += kRows) {
    lookahead->spend(depth * kRows * kVectors / 2);
    float* out = c + top * kWidth;
    Vec sums[kRows][kVectors];
    const auto each_sum = [&](auto body) OARLOCK_INLINE {
      unroll<kRows>([&](auto row) OARLOCK_INLINE {
        unroll<kVectors>([&](auto v)
                             OARLOCK_INLINE { body(sums[row][v], row * kWidth + v * kLanes, v); });
      });
    };
    if (carry) {
      each_sum([&](Vec& sum, int64_t at, int v)
                   OARLOCK_INLINE { sum = load(out + at) * load(carry + v * kLanes); });
    } else {
      each_sum([](Vec& sum, int64_t, int) OARLOCK_INLINE { sum = zero(); });
    }
    const float* factors = a.data + top * a.row_stride;
    for (const float* line = b; line != b + depth * kWidth;
         line += kWidth, factors += a.column_stride) {
      Vec vectors[kVectors];
      unroll<kVectors>([&](auto v) OARLOCK_INLINE { vectors[v] = load(line + v * kLanes); });
      unroll<kRows>([&](auto row) OARLOCK_INLINE {
        const Vec factor = splat(factors[row * a.row_stride]);
        unroll<kVectors>([&](auto v) OARLOCK_INLINE {
          sums[row][v] = hn::MulAdd(factor, vectors[v], sums[row][v]);
        });
      });
    }
    each_sum([&](Vec& sum, int64_t at, int) OARLOCK_INLINE { store(sum, out + at); });
  }
}

// Tiles are of nearly equal height, so that no short, slow one is left over.
template <int kVectors>
void multiply(const Product& product, int64_t rows) {
  static constexpr void (*kByHeight[kMaxRows])(const Product&, int64_t, int64_t) = {
      multiply_tiles<1, kVectors>, multiply_tiles<2, kVectors>, multiply_tiles<3, kVectors>,
      multiply_tiles<4, kVectors>, multiply_tiles<5, kVectors>, multiply_tiles<6, kVectors>};
  const int64_t tiles = (rows + kMaxRows - 1) / kMaxRows;
  const int64_t height = rows / tiles, taller = rows % tiles;
  if (taller > 0) kByHeight[height](product, 0, taller);
  kByHeight[height - 1](product, taller * (height + 1), tiles - taller);
}

// Copies a matrix with a row for each query into scratch. Spare lanes become zero.
template <int kVectors>
void load_transposed(StridedMatrix from, int64_t queries, int64_t columns, float* to) {
  for (int64_t row = 0; row < columns && queries % kLanes != 0; ++row) {
    store(zero(), to + row * kWidth + (kVectors - 1) * kLanes);
  }
  kernels_for<CopyKernels, kIsa>().copy({from.data, from.column_stride, from.row_stride, to, kWidth,
                                         1, columns, queries, sizeof(float)});
}

// The running softmax of each query.
template <int kVectors>
class Softmax {
 public:
  Softmax() {
    // A finite start keeps a block of masked keys from giving NaN.
    unroll<kVectors>([&](auto v)
                         OARLOCK_INLINE { peaks_[v] = splat(-FLT_MAX), totals_[v] = zero(); });
  }

  // Turns products into weights, and gives the factors that bring earlier weights to their scale.
  template <class Mask>
  HWY_INLINE void weigh(float* scores, int64_t keys, Vec scale, Mask mask, float* carry) {
    Vec peaks[kVectors], totals[kVectors];
    unroll<kVectors>([&](auto v) OARLOCK_INLINE { peaks[v] = peaks_[v]; });
    for (int64_t key = 0; key < keys; ++key) {
      unroll<kVectors>([&](auto v) OARLOCK_INLINE {
        float* at = scores + key * kWidth + v * kLanes;
        const Vec score = hn::MulAdd(load(at), scale, mask(key, v));
        store(score, at);
        peaks[v] = hn::Max(peaks[v], score);
      });
    }
    unroll<kVectors>([&](auto v) OARLOCK_INLINE { totals[v] = zero(); });
    for (int64_t key = 0; key < keys; ++key) {
      unroll<kVectors>([&](auto v) OARLOCK_INLINE {
        float* at = scores + key * kWidth + v * kLanes;
        const Vec weight = exp_of_nonpositive(load(at) - peaks[v]);
        store(weight, at);
        totals[v] += weight;
      });
    }
    unroll<kVectors>([&](auto v) OARLOCK_INLINE {
      const Vec factor = exp_of_nonpositive(peaks_[v] - peaks[v]);
      store(factor, carry + v * kLanes);
      totals_[v] = hn::MulAdd(totals_[v], factor, totals[v]);
      peaks_[v] = peaks[v];
    });
  }

  void normalize(float* sums, int64_t rows) const {
    for (int v = 0; v < kVectors; ++v) {
      const Vec factor = splat(1.0f) / totals_[v];
      for (float* at = sums + v * kLanes; at < sums + rows * kWidth; at += kWidth) {
        store(load(at) * factor, at);
      }
    }
  }

 private:
  Vec peaks_[kVectors];
  Vec totals_[kVectors];
};

template <int kVectors>
void attend_with(const AttentionJob& job) {
  if constexpr (kVectors > 1) {
    if (job.queries <= (kVectors - 1) * kLanes) return attend_with<kVectors - 1>(job);
  }
  float* queries = job.scratch;
  float* sums = queries + job.depth * kWidth;
  float* scores = sums + job.value_depth * kWidth;
  float* masks = scores + kMaxKeys * kWidth;
  alignas(64) float carry[kWidth];
  load_transposed<kVectors>(job.query, job.queries, job.depth, queries);

  Softmax<kVectors> softmax;
  float no_mask = 0;
  const StridedMatrix mask = job.mask.data ? job.mask : StridedMatrix{&no_mask, 0, 0};
  for (int64_t first = 0, blocks = (job.keys + kMaxKeys - 1) / kMaxKeys; blocks > 0; --blocks) {
    const int64_t count = (job.keys - first) / blocks;
    const StridedMatrix keys{job.key.data + first * job.key.row_stride, job.key.row_stride,
                             job.key.column_stride};
    multiply<kVectors>({keys, queries, scores, job.depth, nullptr, job.lookahead}, count);

    float* corner = mask.data + first * mask.column_stride;
    if (mask.row_stride == 0) {
      const auto shared = [&](int64_t key, int)
                              OARLOCK_INLINE { return splat(corner[key * mask.column_stride]); };
      softmax.weigh(scores, count, splat(job.scale), shared, carry);
    } else {
      load_transposed<kVectors>({corner, mask.row_stride, mask.column_stride}, job.queries, count,
                                masks);
      const auto own = [&](int64_t key, int v)
                           OARLOCK_INLINE { return load(masks + key * kWidth + v * kLanes); };
      softmax.weigh(scores, count, splat(job.scale), own, carry);
    }

    const StridedMatrix values{job.value.data + first * job.value.row_stride,
                               job.value.column_stride, job.value.row_stride};
    multiply<kVectors>({values, scores, sums, count, first > 0 ? carry : nullptr, job.lookahead},
                       job.value_depth);
    first += count;
  }
  if (job.keys > 0) {
    softmax.normalize(sums, job.value_depth);
  } else {
    for (int64_t i = 0; i < job.value_depth * kWidth; i += kLanes) store(zero(), sums + i);
  }
  kernels_for<CopyKernels, kIsa>().copy({sums, 1, kWidth, job.result.data, job.result.row_stride,
                                         job.result.column_stride, job.queries, job.value_depth,
                                         sizeof(float)});
}

int64_t scratch_floats(int64_t depth, int64_t value_depth) {
  return (depth + value_depth + 2 * kMaxKeys) * kWidth;
}

}  // namespace

template <>
const AttentionKernels& kernels_for<AttentionKernels, kIsa>() {
  static constexpr AttentionKernels kTable{kLanes, kWidth, scratch_floats,
                                           attend_with<kMaxVectors>};
  return kTable;
}

}  // namespace oarlock::cpu
