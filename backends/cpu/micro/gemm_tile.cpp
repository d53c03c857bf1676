#include "micro/gemm_tile.hpp"

#include <array>

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {
namespace {

HWY_INLINE Vec load_half_twice(const float* from) {
#if HWY_TARGET == HWY_AVX3
  return Vec{_mm512_maskz_broadcast_f32x8(0xffff, _mm256_loadu_ps(from))};
#else
  const hn::Half<FloatTag> half;
  return hn::Combine(kFloats, hn::LoadU(half, from), hn::LoadU(half, from));
#endif
}

template <int kVectors, int kSums>
HWY_INLINE void add_rows(const float* const* rows, const PanelPass& pass, Vec (&sums)[kSums]) {
  unroll<kSums / kVectors>([&](auto r) OARLOCK_INLINE {
    const float* const from = rows[r] + pass.column;
    unroll<kVectors>([&](auto v) OARLOCK_INLINE {
      const float* const at = from + v * kLanes;
      sums[r * kVectors + v] += v + 1 < kVectors ? load(at) : load_first(at, pass.last_lanes);
    });
  });
}

template <int kVectors, bool kHalf, int kSums>
HWY_INLINE void store_rows(float* const* rows, const PanelPass& pass, const Vec (&sums)[kSums]) {
  const int64_t column = pass.column;
  const int64_t last_lanes = pass.last_lanes;
  const auto store_with = [&](auto store_last) OARLOCK_INLINE {
    unroll<kSums / kVectors>([&](auto r) OARLOCK_INLINE {
      float* const to = rows[r] + column;
      unroll<kVectors - 1>([&](auto v)
                               OARLOCK_INLINE { store(sums[r * kVectors + v], to + v * kLanes); });
      store_last(sums[r * kVectors + kVectors - 1], to + (kVectors - 1) * kLanes);
    });
  };
  if (kHalf && last_lanes == kLanes / 2) {
    const hn::Half<FloatTag> half;
    store_with([&](Vec v, float* to)
                   OARLOCK_INLINE { hn::StoreU(hn::LowerHalf(half, v), half, to); });
  } else if (!kHalf && last_lanes == kLanes) {
    store_with([](Vec v, float* to) OARLOCK_INLINE { store(v, to); });
  } else {
    store_with([&](Vec v, float* to) OARLOCK_INLINE { store_first(v, to, last_lanes); });
  }
}

// One step of the depth. With kHalf the panel's last vector is half empty, so each even row's
// upper half does the next row's work.
template <int kVectors, bool kHalf, int kRows>
HWY_INLINE void multiply_step(const float* const (&a)[kRows], int64_t k, const float* weights,
                              Vec (&sums)[kRows * kVectors]) {
  constexpr int kWhole = kVectors - kHalf;
  Vec b[kVectors];
  unroll<kWhole>([&](auto v) OARLOCK_INLINE { b[v] = load(weights + v * kLanes); });
  if constexpr (kHalf) b[kWhole] = load_half_twice(weights + kWhole * kLanes);
  Vec before = zero();
  unroll<kRows>([&](auto r) OARLOCK_INLINE {
    const Vec element = splat(a[r][k]);
    unroll<kWhole>([&](auto v) OARLOCK_INLINE {
      sums[r * kVectors + v] = hn::MulAdd(element, b[v], sums[r * kVectors + v]);
    });
    if constexpr (kHalf && r % 2 == 1) {
      Vec& shared = sums[r * kVectors - 1];
      shared = hn::MulAdd(hn::ConcatUpperLower(kFloats, element, before), b[kWhole], shared);
    }
    before = element;
  });
}

template <int kRows, int kVectors, bool kHalf>
void gemm_tiles(PanelPass& pass, int64_t first, int64_t count) {
  constexpr int kSums = kRows * kVectors;
  const IndirectGemm& gemm = *pass.gemm;
  for (int64_t row = first; count > 0; --count, row += kRows) {
    if (gemm.lookahead) gemm.lookahead->spend((pass.tap_count * pass.tap_depth + 4) * kSums / 2);
    Vec sums[kSums];
    if (pass.bias) {
      unroll<kSums>([&](auto i)
                        OARLOCK_INLINE { sums[i] = load(pass.bias + i % kVectors * kLanes); });
    } else {
      // Negative zero is the one value whose addition changes no bit.
      unroll<kSums>([&](auto i) OARLOCK_INLINE { sums[i] = splat(-0.0f); });
      add_rows<kVectors>(opaque(gemm.c + row), pass, sums);
    }
    const auto each_pair = [&](auto body) OARLOCK_INLINE {
      unroll<kHalf ? kRows / 2 : 0>([&](auto pair) OARLOCK_INLINE {
        body(sums[(2 * pair + 1) * kVectors - 1], sums[(2 * pair + 2) * kVectors - 1]);
      });
    };
    each_pair([](Vec& even, Vec& odd)
                  OARLOCK_INLINE { even = hn::ConcatLowerLower(kFloats, odd, even); });

    const float* a[kRows];
    const float* const* const rows = opaque(gemm.a + row);
    unroll<kRows>([&](auto r) OARLOCK_INLINE { a[r] = rows[r]; });
    const float* weights = pass.weights;
    const char* prefetch = pass.prefetch;
    const int64_t prefetch_step = pass.prefetch_step;
    const int64_t* tap = pass.taps;
    do {
      for (int64_t k = *tap, end = k + pass.tap_depth; k != end; ++k) {
        if constexpr (kVectors > 1) __builtin_prefetch(prefetch, 0, 2);
        if constexpr (kVectors > 3) __builtin_prefetch(prefetch + kCacheLine, 0, 2);
        multiply_step<kVectors, kHalf>(a, k, weights, sums);
        weights = opaque(weights + kVectors * kLanes);
        if constexpr (kVectors > 1) prefetch = opaque(prefetch + prefetch_step);
      }
    } while (++tap != pass.taps + pass.tap_count);
    pass.prefetch = prefetch;

    each_pair([](Vec& even, Vec& odd)
                  OARLOCK_INLINE { odd = hn::ConcatUpperUpper(kFloats, even, even); });
    if (pass.epilogue.residual == Residual::kBeforeActivation) {
      add_rows<kVectors>(opaque(gemm.residuals + row), pass, sums);
    }
    activate_in_registers(pass.epilogue, sums);
    if (pass.epilogue.residual == Residual::kLast) {
      add_rows<kVectors>(opaque(gemm.residuals + row), pass, sums);
    }
    store_rows<kVectors, kHalf>(opaque(gemm.c + row), pass, sums);
  }
}

}  // namespace

TileFunction tile_function(int64_t rows, int64_t vectors, [[maybe_unused]] int64_t last_lanes) {
  static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&gemm_tiles<std::min(kIndex % 8 + 1, max_tile_rows(kIndex / 8 + 1)),
                                  kIndex / 8 + 1, false>...};
  }(std::make_integer_sequence<int, 8 * kMaxPanelVectors>{});
#if HWY_TARGET == HWY_AVX3
  // Channels come in eights, so only vectors of sixteen are often left half empty.
  if (last_lanes <= kLanes / 2 && rows == max_tile_rows(vectors)) {
    if (vectors == 2) return gemm_tiles<max_tile_rows(2), 2, true>;
    if (vectors == 3) return gemm_tiles<max_tile_rows(3), 3, true>;
    if (vectors == 4) return gemm_tiles<max_tile_rows(4), 4, true>;
  }
#endif
  return kTiles[(vectors - 1) * 8 + rows - 1];
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
