// Strips of depthwise columns. Those of each common window are in a file of their own, so that a
// generated project builds only the ones that it uses.
#pragma once

#include "micro/depthwise.hpp"
#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

inline constexpr int kWidestStrip = 8;
inline constexpr int kNarrowestStrip = 4;
alignas(64) inline constexpr float kZeros[kLanes] = {};

using Strip = DepthwiseStrip;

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
static HWY_NOINLINE void sliding_strip(const DepthwiseBlock& shared, const Strip strip) {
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

template <int kTaps, int kStride, bool kWholeVectors>
static void slide(const DepthwiseBlock& block, const Strip& strip) {
  // Only vectors of sixteen are often left part empty.
  if constexpr (kWholeVectors || kLanes == 16) {
    unroll<kWidestStrip - kNarrowestStrip + 1>([&](auto i) {
      constexpr int kPixels = kNarrowestStrip + i;
      if (strip.pixels == kPixels)
        sliding_strip<kTaps, kStride, kPixels, kWholeVectors>(block, strip);
    });
  }
}

template <int kTaps, int kStride>
static const SlidingKernels<kTaps, kStride>& sliding_kernels() {
  static constexpr SlidingKernels<kTaps, kStride> kTable{
      {slide<kTaps, kStride, true>, kLanes == 16 ? slide<kTaps, kStride, false> : nullptr}};
  return kTable;
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
