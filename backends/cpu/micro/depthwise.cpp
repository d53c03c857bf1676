#include "micro/depthwise.hpp"

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kWidestStrip = 8;
constexpr int kNarrowestStrip = 4;
alignas(64) constexpr float kZeros[kLanes] = {};

// Columns [column, column + pixels) of every row of the block.
struct Strip {
  int64_t column;
  int64_t pixels;
  // Of the strip's inputs; the others are padding.
  int64_t first_real;
  int64_t last_real;
  int64_t first_channel;
  int64_t last_channel;
};

// Goes down a strip with one vector of channels after another, so that the rows that neighbouring
// outputs share are in L1. `add_row` adds one input row times its taps to the sums.
template <int kPixels, bool kWholeVectors, class AddRow>
HWY_INLINE void walk(const DepthwiseBlock& block, const Strip& strip, AddRow add_row) {
  const int64_t height = block.kernel_height;
  const int64_t row_taps = block.kernel_width * kLanes;
  const int64_t output_pitch = block.output_stride;
  for (int64_t channel = strip.first_channel; channel < strip.last_channel; channel += kLanes) {
    block.lookahead->spend(block.rows * kPixels * (height * block.kernel_width / 2 + 3));
    const int64_t lanes = std::min<int64_t>(kLanes, strip.last_channel - channel);
    const float* const weights = block.weights + channel * (1 + height * block.kernel_width);
    const int64_t input_offset = strip.column * block.column_stride * block.input_stride + channel;
    const int64_t output_offset = strip.column * output_pitch + channel;
    const float* const* input_row = block.input_rows;
    for (int64_t row = 0; row < block.rows; ++row) {
      Vec sums[kPixels];
      unroll<kPixels>([&](auto p) OARLOCK_INLINE { sums[p] = load(weights); });
      const float* taps = weights + kLanes;
      for (int64_t y = 0; y < height; ++y, ++input_row, taps += row_taps) {
        if (HWY_LIKELY(*input_row)) add_row(*input_row + input_offset, taps, lanes, sums);
      }
      activate_in_registers(block.epilogue, sums);
      float* output = block.output_rows[row] + output_offset;
      unroll<kPixels>([&](auto p) OARLOCK_INLINE {
        if (kWholeVectors) {
          store(sums[p], output);
        } else if (p < strip.pixels) {
          store_first(sums[p], output, lanes);
        }
        output = opaque(output + output_pitch);
      });
    }
  }
}

// A row's taps stay in registers, and each input is loaded once for all the outputs that it feeds.
// At most half a window at either end may be padding.
template <int kTaps, int kStride, int kPixels, bool kWholeVectors>
HWY_NOINLINE void sliding_strip(const DepthwiseBlock& block, const Strip strip) {
  constexpr int kInputs = (kPixels - 1) * kStride + kTaps;
  const int64_t pitch = block.input_stride;
  walk<kPixels, kWholeVectors>(
      block, strip,
      [&](const float* input, const float* taps, int64_t lanes, Vec(&sums)[kPixels])
          OARLOCK_INLINE {
            Vec tap[kTaps];
            unroll<kTaps>([&](auto t) OARLOCK_INLINE { tap[t] = load(taps + t * kLanes); });
            unroll<kInputs>([&](auto i) OARLOCK_INLINE {
              const bool padding = (i < kTaps / 2 && i < strip.first_real) ||
                                   (i >= kInputs - kTaps / 2 && i >= strip.last_real);
              const float* const at = opaque(padding ? kZeros : input);
              Vec x = kWholeVectors ? load(at) : load_first(at, lanes);
              keep_in_register(x);
              unroll<kTaps>([&](auto t) OARLOCK_INLINE {
                constexpr int kStart = decltype(i)::value - t;
                if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels) {
                  sums[kStart / kStride] = hn::MulAdd(x, tap[t], sums[kStart / kStride]);
                }
              });
              input = opaque(input + pitch);
            });
          });
}

// Any window and any padding, with the same bits.
template <bool kInside>
HWY_NOINLINE void general_strip(const DepthwiseBlock& block, const Strip strip) {
  const int64_t pitch = block.input_stride;
  const int64_t step = block.column_stride;
  walk<kWidestStrip, kInside>(
      block, strip,
      [&](const float* input, const float* taps, int64_t lanes, Vec(&sums)[kWidestStrip])
          OARLOCK_INLINE {
            for (int64_t t = 0; t < block.kernel_width; ++t) {
              const Vec tap = load(taps + t * kLanes);
              int64_t i = t * block.column_dilation;
              const float* at = input + i * pitch;
              unroll<kWidestStrip>([&](auto p) OARLOCK_INLINE {
                const bool real = i >= strip.first_real && i < strip.last_real && p < strip.pixels;
                const Vec x = kInside ? load(at) : load_first(real ? at : kZeros, lanes);
                sums[p] = hn::MulAdd(x, tap, sums[p]);
                i += step;
                at = opaque(at + step * pitch);
              });
            }
          });
}

template <int kTaps, int kStride, bool kWholeVectors>
bool try_sliding(const DepthwiseBlock& block, const Strip& strip) {
  if (block.kernel_width != kTaps || block.column_stride != kStride) return false;
  unroll<kWidestStrip - kNarrowestStrip + 1>([&](auto i) {
    constexpr int kPixels = kNarrowestStrip + i;
    if (strip.pixels == kPixels)
      sliding_strip<kTaps, kStride, kPixels, kWholeVectors>(block, strip);
  });
  return true;
}

template <bool kWholeVectors>
void convolve_strip(const DepthwiseBlock& block, const Strip& strip) {
  const int64_t inputs = (strip.pixels - 1) * block.column_stride +
                         (block.kernel_width - 1) * block.column_dilation + 1;
  const int64_t padding = std::max(strip.first_real, inputs - strip.last_real);
  // Only vectors of sixteen are often left part empty.
  if constexpr (kWholeVectors || kLanes == 16) {
    if (block.column_dilation == 1 && strip.pixels >= kNarrowestStrip &&
        padding <= block.kernel_width / 2 &&
        (try_sliding<3, 1, kWholeVectors>(block, strip) ||
         try_sliding<5, 1, kWholeVectors>(block, strip) ||
         try_sliding<3, 2, kWholeVectors>(block, strip) ||
         try_sliding<5, 2, kWholeVectors>(block, strip) ||
         try_sliding<7, 1, kWholeVectors>(block, strip))) {
      return;
    }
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
  static constexpr DepthwiseKernels kTable{convolve};
  return kTable;
}

}  // namespace oarlock::cpu
