#include "micro/normalize.hpp"

#include <cmath>

#include "micro/copy.hpp"
#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

// Rows go through each stage several at a time, so that their reductions' latencies overlap.
constexpr int64_t kRowGroup = 8;

// It may pass over a NaN, which still spoils the sum of exponentials and with it the whole row.
template <class Term>
HWY_INLINE float max_of_terms(int64_t count, Term term) {
  const auto larger = [](Vec a, Vec b) OARLOCK_INLINE { return hn::Max(a, b); };
  return hn::GetLane(hn::MaxOfLanes(kFloats, fold_vectors(count, splat(-INFINITY), larger, term)));
}

HWY_INLINE void finish_softmax(const float* x, float* y, int64_t stride, int64_t rows,
                               int64_t columns, const float* peaks) {
  float factors[kRowGroup];
  for (int64_t row = 0; row < rows; ++row) {
    const float* in = x + row * stride;
    float* out = y + row * stride;
    const Vec peak = splat(peaks[row]);
    factors[row] = 1 / hn::GetLane(sum_of_terms(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
                     const Vec power = exp_of_nonpositive(part.load(in + i) - peak);
                     part.store(power, out + i);
                     return power;
                   }));
  }
  for (int64_t row = 0; row < rows; ++row) {
    float* out = y + row * stride;
    const Vec factor = splat(factors[row]);
    for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
      part.store(part.load(out + i) * factor, out + i);
    });
  }
}

void finish_log_softmax(const float* x, float* y, int64_t columns, Vec peak) {
  const Vec sum = sum_of_terms(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
    return exp_of_nonpositive(part.load(x + i) - peak);
  });
  const Vec log_sum = splat(logf(hn::GetLane(sum)));
  for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
    part.store(part.load(x + i) - peak - log_sum, y + i);
  });
}

void softmax_each_column(const SoftmaxJob& job) {
  const int64_t stride = job.stride, end = job.rows * stride;
  for_each_vector(job.columns, [&](int64_t column, auto part) {
    const float* x = job.x + column;
    float* y = job.y + column;
    Vec peak = splat(-INFINITY), sum = zero();
    for (int64_t i = 0; i < end; i += stride) peak = hn::Max(peak, part.load(x + i));
    // Short sums keep the rounding error of a long column small.
    for (int64_t i = 0; i < end;) {
      Vec some = zero();
      for (const int64_t stop = std::min(end, i + 128 * stride); i < stop; i += stride) {
        const Vec shifted = part.load(x + i) - peak;
        const Vec power = exp_of_nonpositive(shifted);
        part.store(job.log ? shifted : power, y + i);
        some += power;
      }
      sum += some;
    }
    if (job.log) {
      float logs[kLanes];
      store(sum, logs);
      for (float& lane : logs) lane = logf(lane);
      for (int64_t i = 0; i < end; i += stride) part.store(part.load(y + i) - load(logs), y + i);
    } else {
      const Vec factor = splat(1.0f) / sum;
      for (int64_t i = 0; i < end; i += stride) part.store(part.load(y + i) * factor, y + i);
    }
  });
}

// Short rows would leave most lanes idle, so they are turned into columns.
constexpr int64_t kShortRow = kLanes * 5 / 4;

void softmax_short_rows(const SoftmaxJob& job) {
  constexpr int64_t kRows = 128;
  alignas(64) float turned[kShortRow * kRows];
  const auto copy = kernels_for<CopyKernels, kIsa>().copy;
  for (int64_t top = 0; top < job.rows; top += kRows) {
    const int64_t rows = std::min(kRows, job.rows - top);
    copy({job.x + top * job.stride, 1, job.stride, turned, kRows, 1, job.columns, rows,
          sizeof(float)});
    softmax_each_column({turned, turned, kRows, job.columns, rows, job.log});
    copy({turned, 1, kRows, job.y + top * job.stride, job.stride, 1, rows, job.columns,
          sizeof(float)});
  }
}

void softmax_each_row(const SoftmaxJob& job) {
  if (job.columns <= kShortRow) return softmax_short_rows(job);
  // Long rows go one by one, to stay in the first-level cache between stages.
  const int64_t group = job.columns > 512 || job.log ? 1 : kRowGroup;
  for (int64_t top = 0; top < job.rows; top += group) {
    const int64_t rows = std::min(group, job.rows - top);
    const float* x = job.x + top * job.stride;
    float* y = job.y + top * job.stride;
    float peaks[kRowGroup];
    for (int64_t row = 0; row < rows; ++row) {
      const float* in = x + row * job.stride;
      peaks[row] =
          max_of_terms(job.columns, [&](int64_t i, auto part) { return part.load(in + i); });
    }
    if (job.log) {
      finish_log_softmax(x, y, job.columns, splat(peaks[0]));
    } else {
      finish_softmax(x, y, job.stride, rows, job.columns, peaks);
    }
  }
}

void layer_norm(const LayerNormJob& job) {
  const int64_t columns = job.columns;
  const int64_t group = columns > 1024 ? 1 : kRowGroup / 2;
  const auto count = static_cast<float>(columns);
  const float* scale = job.scale;
  const float* bias = job.bias;
  for (int64_t top = 0; top < job.rows; top += group) {
    const int64_t rows = std::min(group, job.rows - top);
    const float* sources[kRowGroup];
    float means[kRowGroup], factors[kRowGroup];
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = job.x + (top + row) * job.x_stride;
      Vec sum;
      if (job.addend) {
        const float* addend = job.addend + (top + row) * job.addend_stride;
        float* y = job.y + (top + row) * columns;
        sum = sum_of_terms(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
          const Vec value = part.load(x + i) + part.load(addend + i);
          part.store(value, y + i);
          return value;
        });
        sources[row] = y;
      } else {
        sum = sum_of_terms(columns, [&](int64_t i, auto part) { return part.load(x + i); });
        sources[row] = x;
      }
      means[row] = hn::GetLane(sum) / count;
    }
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = sources[row];
      const Vec mean = splat(means[row]);
      const Vec squares = sum_of_terms(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
        const Vec deviation = part.load(x + i) - mean;
        return deviation * deviation;
      });
      factors[row] = 1 / sqrtf(hn::GetLane(squares) / count + job.epsilon);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = sources[row];
      float* y = job.y + (top + row) * columns;
      const Vec mean = splat(means[row]), factor = splat(factors[row]);
      for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
        const Vec unit = (part.load(x + i) - mean) * factor;
        part.store(hn::MulAdd(unit, scale ? part.load(scale + i) : splat(1.0f),
                              bias ? part.load(bias + i) : zero()),
                   y + i);
      });
    }
  }
}

}  // namespace

template <>
const NormalizeKernels& kernels_for<NormalizeKernels, kIsa>() {
  static constexpr NormalizeKernels kTable{softmax_each_row, softmax_each_column, layer_norm};
  return kTable;
}

}  // namespace oarlock::cpu
