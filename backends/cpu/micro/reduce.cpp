#include "micro/reduce.hpp"

#include <cmath>

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

template <Fold kFold>
struct Combine {
  static constexpr float kIdentity = kFold == Fold::kSum       ? 0.0f
                                     : kFold == Fold::kProduct ? 1.0f
                                     : kFold == Fold::kMin     ? INFINITY
                                                               : -INFINITY;

  HWY_INLINE Vec operator()(Vec a, Vec b) const {
    if constexpr (kFold == Fold::kSum) return a + b;
    if constexpr (kFold == Fold::kProduct) return a * b;
    return kFold == Fold::kMin ? min_of(a, b) : max_of(a, b);
  }
};

template <class Body>
HWY_INLINE void with_combine(Fold fold, Body body) {
  switch (fold) {
    case Fold::kSum:
      return body(Combine<Fold::kSum>{});
    case Fold::kProduct:
      return body(Combine<Fold::kProduct>{});
    case Fold::kMin:
      return body(Combine<Fold::kMin>{});
    case Fold::kMax:
      return body(Combine<Fold::kMax>{});
  }
}

template <Fold kFold>
float fold_run(Combine<kFold> combine, const float* x, int64_t count) {
  const Vec lanes = fold_vectors(count, splat(combine.kIdentity), combine,
                                 [&](int64_t i, auto part) { return part.load(x + i); });
  if constexpr (kFold == Fold::kSum) {
    return hn::GetLane(hn::SumOfLanes(kFloats, lanes));
  } else if constexpr (kFold == Fold::kProduct) {
    float factors[kLanes], product = 1;
    store(lanes, factors);
    for (const float factor : factors) product *= factor;
    return product;
  } else {
    if (!hn::AllFalse(kFloats, hn::IsNaN(lanes))) return NAN;
    return hn::GetLane(kFold == Fold::kMin ? hn::MinOfLanes(kFloats, lanes)
                                           : hn::MaxOfLanes(kFloats, lanes));
  }
}

void fold_each_row(Fold fold, FloatRows x, float scale, float* out) {
  with_combine(fold, [&](auto combine) {
    for (int64_t row = 0; row < x.rows; ++row) {
      out[row] = scale * fold_run(combine, x.data + row * x.stride, x.columns);
    }
  });
}

// Takes eight rows at a time from left to right, so that memory is read nearly in order.
template <class Combiner, class Term>
HWY_INLINE void fold_columns(Combiner combine, FloatRows x, Term term, float scale, float* out) {
  constexpr int64_t kBand = 1024;
  alignas(64) float totals[kBand];
  const int64_t stride = x.stride;
  for (int64_t band = 0; band < x.columns; band += kBand) {
    const int64_t columns = std::min(kBand, x.columns - band);
    for (int64_t i = 0; i < columns; i += kLanes) store(splat(combine.kIdentity), totals + i);
    const float* top = x.data + band;
    int64_t rows = x.rows;
    for (; rows >= 8; rows -= 8, top += 8 * stride) {
      for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
        const auto pair = [&](int row) OARLOCK_INLINE {
          const float* at = top + row * stride + i;
          return combine(term(part.load(at), band + i, part),
                         term(part.load(at + stride), band + i, part));
        };
        const Vec eight = combine(combine(pair(0), pair(2)), combine(pair(4), pair(6)));
        store(combine(load(totals + i), eight), totals + i);
      });
    }
    for (; rows > 0; --rows, top += stride) {
      for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
        store(combine(load(totals + i), term(part.load(top + i), band + i, part)), totals + i);
      });
    }
    for_each_vector(columns, [&](int64_t i, auto part) OARLOCK_INLINE {
      part.store(load(totals + i) * splat(scale), out + band + i);
    });
  }
}

void fold_each_column(Fold fold, FloatRows x, float scale, float* out) {
  with_combine(fold, [&](auto combine) {
    fold_columns(combine, x, [](Vec value, int64_t, auto) { return value; }, scale, out);
  });
}

void square_deviations(FloatRows x, const float* centres, float* out) {
  const auto term = [&](Vec value, int64_t column, auto part) OARLOCK_INLINE {
    const Vec deviation = value - part.load(centres + column);
    return deviation * deviation;
  };
  fold_columns(Combine<Fold::kSum>{}, x, term, 1.0f, out);
}

void locate_in_each_row(Fold fold, FloatRows x, int64_t* out) {
  for (int64_t row = 0; row < x.rows; ++row) {
    const float* run = x.data + row * x.stride;
    const Vec best = splat(fold == Fold::kMin ? fold_run(Combine<Fold::kMin>{}, run, x.columns)
                                              : fold_run(Combine<Fold::kMax>{}, run, x.columns));
    // The extreme is in the run, so it is met before the zeros that fill the last vector.
    for (int64_t i = 0; i < x.columns; i += kLanes) {
      const Vec v = load_first(run + i, std::min<int64_t>(kLanes, x.columns - i));
      const intptr_t lane = hn::FindFirstTrue(kFloats, hn::Or(v == best, hn::IsNaN(v)));
      if (lane < 0) continue;
      out[row] = i + lane;
      break;
    }
  }
}

void locate_in_each_column(Fold fold, FloatRows x, int64_t* out) {
  const hn::RebindToUnsigned<FloatTag> words;
  const Vec flip = splat(fold == Fold::kMin ? -0.0f : 0.0f);
  for (int64_t column = 0; column < x.columns; column += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, x.columns - column);
    Vec best = hn::Xor(load_first(x.data + column, count), flip);
    // Row numbers travel in the bits of floats, as two halves.
    Vec low = zero(), high = zero();
    for (int64_t row = 1; row < x.rows; ++row) {
      const Vec v = hn::Xor(load_first(x.data + row * x.stride + column, count), flip);
      const auto better = hn::AndNot(hn::IsNaN(best), hn::Or(v > best, hn::IsNaN(v)));
      best = hn::IfThenElse(better, v, best);
      low = hn::IfThenElse(better, hn::BitCast(kFloats, hn::Set(words, static_cast<uint32_t>(row))),
                           low);
      high = hn::IfThenElse(
          better, hn::BitCast(kFloats, hn::Set(words, static_cast<uint32_t>(row >> 32))), high);
    }
    uint32_t lows[kLanes], highs[kLanes];
    hn::StoreU(hn::BitCast(words, low), words, lows);
    hn::StoreU(hn::BitCast(words, high), words, highs);
    for (int64_t i = 0; i < count; ++i) out[column + i] = int64_t{highs[i]} << 32 | lows[i];
  }
}

}  // namespace

template <>
const ReduceKernels& kernels_for<ReduceKernels, kIsa>() {
  static constexpr ReduceKernels kTable{fold_each_row, fold_each_column, square_deviations,
                                        locate_in_each_row, locate_in_each_column};
  return kTable;
}

}  // namespace oarlock::cpu
