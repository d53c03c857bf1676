#include "micro/stem.hpp"

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kWidestStrip = kRegisters / 2;

template <int kStride, int kPixels>
HWY_INLINE void convolve_strip(const StemRow& row, int64_t first, int64_t channel) {
  row.lookahead->spend(kPixels * (row.lines * kStemTaps / 2 + 3));
  const float* weights = row.weights + channel * (1 + row.lines * kStemTaps);
  Vec sums[kPixels];
  unroll<kPixels>([&](auto p) OARLOCK_INLINE { sums[p] = load(weights); });
  weights += kLanes;
  const float* line = row.input + first * kStride;
  for (int64_t left = row.lines; left > 0; --left) {
    Vec taps[kStemTaps];
    unroll<kStemTaps>([&](auto t) OARLOCK_INLINE { taps[t] = load(weights + t * kLanes); });
    unroll<(kPixels - 1) * kStride + kStemTaps>([&](auto i) OARLOCK_INLINE {
      Vec x = splat(line[i]);
      keep_in_register(x);
      unroll<kStemTaps>([&](auto t) OARLOCK_INLINE {
        constexpr int kStart = decltype(i)::value - t;
        if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels)
          sums[kStart / kStride] = hn::MulAdd(x, taps[t], sums[kStart / kStride]);
      });
    });
    weights += kStemTaps * kLanes;
    line += row.line_stride;
  }
  activate_in_registers(row.epilogue, sums);

  const int64_t lanes = std::min<int64_t>(kLanes, row.channels - channel);
  const int64_t pixels = row.pixels - first;
  float* to = row.output + first * row.output_stride + channel;
  const auto store_with = [&](auto store_one) OARLOCK_INLINE {
    unroll<kPixels>([&](auto p) OARLOCK_INLINE {
      if (p < kPixels - kStemGranule || p < pixels) store_one(sums[p]);
      to = opaque(to + row.output_stride);
    });
  };
  if (lanes == kLanes) return store_with([&](Vec v) OARLOCK_INLINE { store(v, to); });
  store_with([&](Vec v) OARLOCK_INLINE { store_first(v, to, lanes); });
}

template <int kStride>
void convolve_at_stride(const StemRow& shared) {
  const StemRow row = shared;  // Which no store can change.
  for (int64_t first = 0; first < row.pixels; first += kWidestStrip) {
    for (int64_t channel = 0; channel < row.channels; channel += kLanes) {
      if (kWidestStrip > kStemGranule && row.pixels - first > kStemGranule) {
        convolve_strip<kStride, kWidestStrip>(row, first, channel);
      } else {
        convolve_strip<kStride, kStemGranule>(row, first, channel);
      }
    }
  }
}

void convolve(const StemRow& row) {
  row.stride == 1 ? convolve_at_stride<1>(row) : convolve_at_stride<2>(row);
}

}  // namespace

template <>
const StemKernels& kernels_for<StemKernels, kIsa>() {
  static constexpr StemKernels kTable{kLanes, convolve};
  return kTable;
}

}  // namespace oarlock::cpu
