#include "micro/gemm_tile.hpp"

#include <array>

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {
namespace {

template <int kRows, int kVectors>
void gemm_tiles(PanelPass& pass, int64_t first, int64_t count) {
  constexpr int kSums = kRows * kVectors;
  const IndirectGemm& gemm = *pass.gemm;
  for (int64_t row = first; count > 0; --count, row += kRows) {
    Vec sums[kSums];
    const auto add_rows = [&](const float* const* rows) OARLOCK_INLINE {
      unroll<kRows>([&](auto r) OARLOCK_INLINE {
        const float* const from = rows[row + r] + pass.column;
        unroll<kVectors>([&](auto v) OARLOCK_INLINE {
          const float* const at = from + v * kLanes;
          sums[r * kVectors + v] += v + 1 < kVectors ? load(at) : load_first(at, pass.last_lanes);
        });
      });
    };
    if (pass.bias) {
      unroll<kSums>([&](auto i)
                        OARLOCK_INLINE { sums[i] = load(pass.bias + i % kVectors * kLanes); });
    } else {
      // Negative zero is the one value whose addition changes no bit.
      unroll<kSums>([&](auto i) OARLOCK_INLINE { sums[i] = splat(-0.0f); });
      add_rows(gemm.c);
    }

    const float* a[kRows];
    unroll<kRows>([&](auto r) OARLOCK_INLINE { a[r] = gemm.a[row + r]; });
    const float* weights = pass.weights;
    const char* prefetch = pass.prefetch;
    const int64_t prefetch_step = pass.prefetch_step;
    const int64_t* tap = pass.taps;
    do {
      int64_t k = *tap;
      const int64_t end = k + pass.tap_depth;
      for (; k != end; ++k, weights += kVectors * kLanes, prefetch += prefetch_step) {
        if constexpr (kVectors > 1) __builtin_prefetch(prefetch, 0, 2);
        Vec b[kVectors];
        unroll<kVectors>([&](auto v) OARLOCK_INLINE { b[v] = load(weights + v * kLanes); });
        unroll<kRows>([&](auto r) OARLOCK_INLINE {
          const Vec element = splat(a[r][k]);
          unroll<kVectors>([&](auto v) OARLOCK_INLINE {
            sums[r * kVectors + v] = hn::MulAdd(element, b[v], sums[r * kVectors + v]);
          });
        });
      }
    } while (++tap != pass.taps + pass.tap_count);
    if constexpr (kVectors > 1) pass.prefetch = prefetch;

    if (pass.epilogue.residual == Residual::kBeforeActivation) add_rows(gemm.residuals);
    activate_in_registers(pass.epilogue, sums);
    if (pass.epilogue.residual == Residual::kLast) add_rows(gemm.residuals);

    float* const* const c = gemm.c + row;
    const int64_t column = pass.column;
    const int64_t last_lanes = pass.last_lanes;
    const auto store_rows = [&](auto store_last) OARLOCK_INLINE {
      unroll<kRows>([&](auto r) OARLOCK_INLINE {
        float* const to = c[r] + column;
        unroll<kVectors - 1>(
            [&](auto v) OARLOCK_INLINE { store(sums[r * kVectors + v], to + v * kLanes); });
        store_last(sums[r * kVectors + kVectors - 1], to + (kVectors - 1) * kLanes);
      });
    };
    if (last_lanes == kLanes) {
      store_rows([](Vec v, float* to) OARLOCK_INLINE { store(v, to); });
    } else {
      store_rows([&](Vec v, float* to) OARLOCK_INLINE { store_first(v, to, last_lanes); });
    }
  }
}

}  // namespace

TileFunction tile_function(int64_t rows, int64_t vectors) {
  static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{
        &gemm_tiles<std::min(kIndex % 8 + 1, max_tile_rows(kIndex / 8 + 1)), kIndex / 8 + 1>...};
  }(std::make_integer_sequence<int, 8 * kMaxPanelVectors>{});
  return kTiles[(vectors - 1) * 8 + rows - 1];
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
