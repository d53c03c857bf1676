#include "micro/depthwise.hpp"

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kWideTile = 8;
constexpr int kNarrowTile = 4;

// One vector of channels down a strip of kPixels columns. A row's taps stay in registers, and each
// input is loaded once for all the outputs that it feeds. A kTaps of 0 takes any window, tap by
// tap. Only kRagged strips may touch padding, or lack pixels or lanes.
template <int kTaps, int kStride, int kPixels, bool kRagged>
HWY_NOINLINE void strip(const DepthwiseBlock& block, const float* weights, int64_t channel,
                        int64_t column) {
  const int64_t lanes = std::min<int64_t>(kLanes, block.last_channel - channel);
  const int64_t pixels = block.columns - column;
  const int64_t pitch = block.input_stride;
  const int64_t input_column = column * block.column_stride;
  const int64_t input_offset = input_column * pitch + channel;
  const int64_t output_pitch = block.output_stride;
  const int64_t output_offset = column * output_pitch + channel;
  const int64_t first_real = block.first_real_column - input_column;
  const int64_t last_real = block.last_real_column - input_column;
  // Bit i says that input i of the strip is real.
  const auto below = [](int64_t end) { return (1u << std::clamp<int64_t>(end, 0, 31)) - 1; };
  uint32_t real = below(last_real) & ~below(first_real);
  const int64_t kernel_height = block.kernel_height;
  const float* const* input_row = block.input_rows;

  for (int64_t row = 0; row < block.rows; ++row) {
    Vec sums[kPixels];
    unroll<kPixels>([&](auto p) OARLOCK_INLINE { sums[p] = load(weights); });
    const float* taps = weights + kLanes;
    for (int64_t y = 0; y < kernel_height; ++y, ++input_row) {
      const float* const row_taps = taps;
      taps += (kTaps > 0 ? kTaps : block.kernel_width) * kLanes;
      if (!*input_row) continue;
      const float* input = *input_row + input_offset;
      if constexpr (kTaps > 0) {
        Vec tap[kTaps];
        unroll<kTaps>([&](auto t) OARLOCK_INLINE { tap[t] = load(row_taps + t * kLanes); });
        // Left to itself, the compiler hoists each test and each offset, and spills them all.
        asm("" : "+r"(real));
        unroll<(kPixels - 1) * kStride + kTaps>([&](auto i) OARLOCK_INLINE {
          if (!kRagged || HWY_LIKELY(real >> i & 1)) {
            Vec x = kRagged ? load_first(input, lanes) : load(input);
            keep_in_register(x);
            unroll<kTaps>([&](auto t) OARLOCK_INLINE {
              constexpr int kStart = decltype(i)::value - t;
              if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels) {
                sums[kStart / kStride] = hn::MulAdd(x, tap[t], sums[kStart / kStride]);
              }
            });
          }
          input += pitch;
          asm("" : "+r"(input));
        });
      } else {
        for (int64_t t = 0; t < block.kernel_width; ++t) {
          const Vec tap = load(row_taps + t * kLanes);
          unroll<kPixels>([&](auto p) OARLOCK_INLINE {
            const int64_t i = p * block.column_stride + t * block.column_dilation;
            if (kRagged && (i < first_real || i >= last_real)) return;
            const float* const at = input + i * pitch;
            sums[p] = hn::MulAdd(kRagged ? load_first(at, lanes) : load(at), tap, sums[p]);
          });
        }
      }
    }
    activate_in_registers(block.epilogue, sums);
    float* output = block.output_rows[row] + output_offset;
    unroll<kPixels>([&](auto p) OARLOCK_INLINE {
      if (!kRagged) {
        store(sums[p], output);
      } else if (p < pixels) {
        store_first(sums[p], output, lanes);
      }
      output += output_pitch;
    });
  }
}

template <int kTaps, int kStride>
void convolve_with(const DepthwiseBlock& block) {
  const int64_t span =
      (kWideTile - 1) * block.column_stride + (block.kernel_width - 1) * block.column_dilation + 1;
  const int64_t vector_weights = 1 + block.kernel_height * block.kernel_width;
  for (int64_t column = 0; column < block.columns; column += kWideTile) {
    const int64_t pixels = block.columns - column;
    const int64_t input_column = column * block.column_stride;
    const bool inside = pixels >= kWideTile && input_column >= block.first_real_column &&
                        input_column + span <= block.last_real_column;
    for (int64_t channel = block.first_channel; channel < block.last_channel; channel += kLanes) {
      const float* const weights = block.weights + channel * vector_weights;
      if (inside && channel + kLanes <= block.last_channel) {
        strip<kTaps, kStride, kWideTile, false>(block, weights, channel, column);
      } else if (pixels > kNarrowTile) {
        strip<kTaps, kStride, kWideTile, true>(block, weights, channel, column);
      } else {
        strip<kTaps, kStride, kNarrowTile, true>(block, weights, channel, column);
      }
    }
  }
}

void convolve(const DepthwiseBlock& block) {
  const auto is = [&](int taps, int stride) {
    return block.kernel_width == taps && block.column_stride == stride &&
           block.column_dilation == 1;
  };
  if (is(3, 1)) return convolve_with<3, 1>(block);
  if (is(3, 2)) return convolve_with<3, 2>(block);
  if (is(5, 1)) return convolve_with<5, 1>(block);
  if (is(5, 2)) return convolve_with<5, 2>(block);
  if (is(7, 1)) return convolve_with<7, 1>(block);
  convolve_with<0, 0>(block);
}

}  // namespace

template <>
const DepthwiseKernels& kernels_for<DepthwiseKernels, kIsa>() {
  static constexpr DepthwiseKernels kTable{convolve};
  return kTable;
}

}  // namespace oarlock::cpu
