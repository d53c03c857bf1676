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

// Pixels at a constant pitch, with one addition for every four: the rest is in the address modes.
template <class Float>
class Cursor {
 public:
  Cursor(Float* first, int64_t pitch) : base_(first), pitch_(pitch) {}
  // Call with 0, 1, 2 and so on.
  HWY_INLINE Float* at(int pixel) {
    if (pixel > 0 && pixel % 4 == 0) base_ += 4 * pitch_;
    base_ = opaque(base_);
    return base_ + pixel % 4 * pitch_;
  }

 private:
  Float* base_;
  int64_t pitch_;
};

// Which output rows of a tile an input row feeds.
template <int kFirst, int kLast>
struct Rows {};

// Goes down a strip with one vector of channels after another, so that the rows that neighbouring
// outputs share are in L1. `add_row` adds one input row times its taps to the sums.
template <int kPixels, bool kWholeVectors, bool kPairRows, class AddRow>
HWY_INLINE void walk(const DepthwiseBlock& block, const Strip& strip, int64_t width,
                     AddRow add_row) {
  const int64_t height = block.kernel_height;
  const int64_t row_taps = width * kLanes;
  for (int64_t channel = strip.first_channel; channel < strip.last_channel; channel += kLanes) {
    block.lookahead->spend(block.rows * kPixels * (height * width / 2 + 3));
    const int64_t lanes = std::min<int64_t>(kLanes, strip.last_channel - channel);
    const float* const weights = block.weights + channel * (1 + height * width);
    const int64_t input_offset = strip.column * block.column_stride * block.input_stride + channel;
    const int64_t output_offset = strip.column * block.output_stride + channel;
    const auto tile = [&](int64_t row, auto count) OARLOCK_INLINE {
      constexpr int kRows = count;
      Vec sums[kRows * kPixels];
      unroll<kRows * kPixels>([&](auto i) OARLOCK_INLINE { sums[i] = load(weights); });
      const float* const* const inputs = block.input_rows + row * height;
      const auto add = [&](const float* input, int64_t y, auto rows) OARLOCK_INLINE {
        if (HWY_UNLIKELY(!input)) return;
        add_row(input + input_offset, weights + kLanes + y * row_taps, lanes, sums, rows);
      };
      if constexpr (kRows == 2) add(inputs[0], 0, Rows<0, 1>{});
      for (int64_t y = kRows - 1; y < height; ++y) add(inputs[y], y, Rows<0, kRows>{});
      if constexpr (kRows == 2) add(inputs[2 * height - 1], height, Rows<1, 2>{});
      activate_in_registers(block.epilogue, sums);
      unroll<kRows>([&](auto r) OARLOCK_INLINE {
        Cursor output(block.output_rows[row + r] + output_offset, block.output_stride);
        unroll<kPixels>([&](auto p) OARLOCK_INLINE {
          float* const to = output.at(p);
          if (kWholeVectors) {
            store(sums[r * kPixels + p], to);
          } else if (p < strip.pixels) {
            store_first(sums[r * kPixels + p], to, lanes);
          }
        });
      });
    };
    int64_t row = 0;
    if constexpr (kPairRows) {
      const int64_t paired = block.rows_overlap ? block.rows & ~1 : 0;
      for (; row < paired; row += 2) tile(row, std::integral_constant<int, 2>{});
    }
    for (; row < block.rows; ++row) tile(row, std::integral_constant<int, 1>{});
  }
}

// A row's taps stay in registers, and each input is loaded once for all the outputs that it feeds.
// At most half a window at either end may be padding.
template <int kTaps, int kStride, int kPixels, bool kWholeVectors>
HWY_NOINLINE void sliding_strip(const DepthwiseBlock& shared, const Strip strip) {
  constexpr int kInputs = (kPixels - 1) * kStride + kTaps;
  constexpr bool kPairRows = kStride == 1 && kWholeVectors && 2 * (kPixels + kTaps) < kRegisters;
  const DepthwiseBlock block = shared;  // Which no store can change.
  const auto add_row = [&]<int kFirst, int kLast>(const float* first, const float* taps,
                                                  int64_t lanes, auto& sums,
                                                  Rows<kFirst, kLast>) OARLOCK_INLINE {
    Vec tap[kLast - kFirst][kTaps];
    unroll<(kLast - kFirst) * kTaps>([&](auto i) OARLOCK_INLINE {
      tap[i / kTaps][i % kTaps] = load(taps + (i % kTaps - (kFirst + i / kTaps) * kTaps) * kLanes);
    });
    Cursor input(first, block.input_stride);
    unroll<kInputs>([&](auto i) OARLOCK_INLINE {
      const float* at = input.at(i);
      if constexpr (i < kTaps / 2) at = opaque(i < strip.first_real ? kZeros : at);
      if constexpr (i >= kInputs - kTaps / 2) at = opaque(i >= strip.last_real ? kZeros : at);
      Vec x = kWholeVectors ? load(at) : load_first(at, lanes);
      keep_in_register(x);
      unroll<(kLast - kFirst) * kTaps>([&](auto j) OARLOCK_INLINE {
        constexpr int kStart = decltype(i)::value - j % kTaps;
        if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels) {
          Vec& sum = sums[(kFirst + j / kTaps) * kPixels + kStart / kStride];
          sum = hn::MulAdd(x, tap[j / kTaps][j % kTaps], sum);
        }
      });
    });
  };
  walk<kPixels, kWholeVectors, kPairRows>(block, strip, kTaps, add_row);
}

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
  static constexpr DepthwiseKernels kTable{kLanes, convolve};
  return kTable;
}

}  // namespace oarlock::cpu
