// Depthwise convolution. A thread has four channels of one pixel, or of several in a row.
#include "device/epilogue.hpp"

namespace oarlock::gpu {
namespace {

// With kTaps the window is square, undilated and unrolled. With kPixels above 1 its horizontal
// stride is kStride, and the pixels share their loads.
template <int kTaps, int kPixels = 1, int kStride = 1>
struct Depthwise {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = kTaps == 5 ? 3 : 4;

  Layer layer;
  Divisor quads;
  PixelGrid runs;
  int count;

  GPU_DEVICE void operator()() const {
    int item = item_index<kThreads>();
    if (item >= count) return;
    const int channel = 4 * quads.peel(item);
    Pixel pixel = runs.pixel(item);
    pixel.place[2] *= kPixels;
    const Finisher<4> finish(layer.epilogue, channel);
    Quad sums[kPixels] = {};
    sum_windows(pixel, channel, sums);
    GPU_UNROLL
    for (int i = 0; i < kPixels; ++i, ++pixel.place[2]) {
      if (pixel.place[2] >= layer.row_pixels.sizes[2].value) continue;
      store_lanes(layer.y, layer.y_strides.offset(pixel, channel), finish(pixel, sums[i]));
    }
  }

  GPU_DEVICE void sum_windows(const Pixel& pixel, int channel, Quad (&sums)[kPixels]) const {
    const WindowAxis &down = layer.window[1], &across = layer.window[2];
    const int top = pixel.place[1] * down.stride - static_cast<int>(down.pad_start);
    const int left = pixel.place[2] * across.stride - static_cast<int>(across.pad_start);
    const auto input = [&](int y, int x) {
      if (static_cast<unsigned>(y) >= static_cast<unsigned>(down.input) ||
          static_cast<unsigned>(x) >= static_cast<unsigned>(across.input)) {
        return Quad{};
      }
      return load_lanes<float, 4>(layer.x,
                                  layer.x_strides.offset({pixel.image, {0, y, x}}) + channel);
    };
    const auto weights = [&](int tap) {
      return load_lanes<float, 4>(layer.weights, tap * layer.weight_depth_stride + channel);
    };
    if constexpr (kTaps == 0) {
      for (int y = 0; y < down.taps; ++y) {
        for (int x = 0; x < across.taps; ++x) {
          sums[0] = sums[0] + input(top + y * down.dilation, left + x * across.dilation) *
                                  weights(y * across.taps + x);
        }
      }
    } else {
      constexpr int kSpan = (kPixels - 1) * kStride + kTaps;
      GPU_UNROLL
      for (int y = 0; y < kTaps; ++y) {
        Quad row[kSpan];
        GPU_UNROLL
        for (int x = 0; x < kSpan; ++x) row[x] = input(top + y, left + x);
        GPU_UNROLL
        for (int x = 0; x < kTaps; ++x) {
          const Quad tap = weights(y * kTaps + x);
          GPU_UNROLL
          for (int i = 0; i < kPixels; ++i) sums[i] = sums[i] + row[i * kStride + x] * tap;
        }
      }
    }
  }
};

template <int kTaps, int kPixels = 1, int kStride = 1>
void launch_variant(Stream& stream, const Layer& layer) {
  const int width = layer.row_pixels.sizes[2].value;
  PixelGrid runs = layer.row_pixels;
  runs.sizes[2] = Divisor(divide_up(width, kPixels));
  const Divisor quads(layer.batches / 4);
  const int count = layer.rows / width * runs.sizes[2].value * quads.value;
  launch_over(stream, count, Depthwise<kTaps, kPixels, kStride>{layer, quads, runs, count});
}

template <int kTaps>
void launch_square(Stream& stream, const Layer& layer, int multiprocessors) {
  // Sharing loads pays only while enough threads remain to hide their latency.
  constexpr int kQuadsPerMultiprocessor = 1024;
  const bool is_large =
      layer.rows * (layer.batches / 4) / multiprocessors >= kQuadsPerMultiprocessor;
  const int stride = layer.window[2].stride;
  if (is_large && stride == 1) return launch_variant<kTaps, 4, 1>(stream, layer);
  if (is_large && stride == 2) return launch_variant<kTaps, 2, 2>(stream, layer);
  launch_variant<kTaps>(stream, layer);
}

}  // namespace

void launch_depthwise(Stream& stream, const Layer& layer, int multiprocessors) {
  const WindowAxis &down = layer.window[1], &across = layer.window[2];
  const bool is_plain = down.taps == across.taps && down.dilation == 1 && across.dilation == 1;
  if (is_plain && down.taps == 3) return launch_square<3>(stream, layer, multiprocessors);
  if (is_plain && down.taps == 5) return launch_square<5>(stream, layer, multiprocessors);
  launch_variant<0>(stream, layer);
}

}  // namespace oarlock::gpu
