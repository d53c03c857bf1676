#include "micro/depthwise.hpp"

#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {
namespace {

// Any window and any padding, with the same bits.
template <bool kInside>
HWY_NOINLINE void general_strip(const DepthwiseBlock& block, const Strip strip) {
  const int64_t pitch = block.input_stride;
  const int64_t step = block.column_stride;
  // A wide window slides a few taps at a time.
  constexpr int kRun = 4;
  const int64_t sliding_taps = step == 1 && block.column_dilation == 1 ? block.kernel_width : 0;
  const int64_t last_read = std::min(strip.last_real, strip.pixels + block.kernel_width - 1);
  const uint64_t reals = std::max<int64_t>(last_read - strip.first_real, 0);
  const auto add_row = [&](const float* input, const float* taps, int64_t lanes, auto& sums,
                           Rows<0, 1>) OARLOCK_INLINE {
    int64_t t = 0;
    for (; t + kRun <= sliding_taps; t += kRun) {
      Vec tap[kRun];
      unroll<kRun>([&](auto j) OARLOCK_INLINE { tap[j] = load(taps + (t + j) * kLanes); });
      Cursor pixels(input + t * pitch, pitch);
      unroll<kWidestStrip + kRun - 1>([&](auto i) OARLOCK_INLINE {
        const float* at = pixels.at(i);
        if (!kInside)
          at = opaque(static_cast<uint64_t>(t + i - strip.first_real) < reals ? at : kZeros);
        Vec x = kInside ? load(at) : load_first(at, lanes);
        keep_in_register(x);
        unroll<kRun>([&](auto j) OARLOCK_INLINE {
          constexpr int kPixel = decltype(i)::value - j;
          if constexpr (kPixel >= 0 && kPixel < kWidestStrip)
            sums[kPixel] = hn::MulAdd(x, tap[j], sums[kPixel]);
        });
      });
    }
    for (; t < block.kernel_width; ++t) {
      const Vec tap = load(taps + t * kLanes);
      int64_t i = t * block.column_dilation;
      Cursor pixels(input + i * pitch, step * pitch);
      unroll<kWidestStrip>([&](auto p) OARLOCK_INLINE {
        const bool real = i >= strip.first_real && i < strip.last_real && p < strip.pixels;
        const float* const at = pixels.at(p);
        sums[p] =
            hn::MulAdd(kInside ? load(at) : load_first(real ? at : kZeros, lanes), tap, sums[p]);
        i += step;
      });
    }
  };
  walk<kWidestStrip, kInside, false>(block, strip, block.kernel_width, add_row);
}

template <bool kWholeVectors>
void convolve_strip(const DepthwiseBlock& block, const Strip& strip) {
  const int64_t inputs = (strip.pixels - 1) * block.column_stride +
                         (block.kernel_width - 1) * block.column_dilation + 1;
  const int64_t padding = std::max(strip.first_real, inputs - strip.last_real);
  const auto slide = kWholeVectors ? block.sliding.whole_vectors : block.sliding.part_vectors;
  if (slide && block.column_dilation == 1 && strip.pixels >= kNarrowestStrip &&
      padding <= block.kernel_width / 2) {
    return slide(block, strip);
  }
  const bool inside = kWholeVectors && padding <= 0 && strip.pixels == kWidestStrip;
  inside ? general_strip<true>(block, strip) : general_strip<false>(block, strip);
}

void convolve(const DepthwiseBlock& block) {
  const int64_t whole = block.last_channel - block.last_channel % kLanes;
  int64_t column = 0;
  for (int64_t left = (block.columns + kWidestStrip - 1) / kWidestStrip; left > 0; --left) {
    // The last few strips share what is left evenly, since a very narrow one would be slow.
    const int64_t pixels = left > 4 ? kWidestStrip : (block.columns - column + left - 1) / left;
    const int64_t input = column * block.column_stride;
    Strip strip{column,
                pixels,
                block.first_real_column - input,
                block.last_real_column - input,
                block.first_channel,
                whole};
    if (block.first_channel < whole) convolve_strip<true>(block, strip);
    strip.first_channel = whole;
    strip.last_channel = block.last_channel;
    if (whole < block.last_channel) convolve_strip<false>(block, strip);
    column += pixels;
  }
}

}  // namespace

template <>
const DepthwiseKernels& kernels_for<DepthwiseKernels, kIsa>() {
  static constexpr DepthwiseKernels kTable{kLanes, convolve};
  return kTable;
}

}  // namespace oarlock::cpu
