#include "micro/pixels.hpp"

#include "micro/simd.hpp"

namespace oarlock::cpu {
namespace {

HWY_INLINE void copy(const float* from, int64_t count, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(load(from + i), to + i);
  if (i < count) store_first(load_first(from + i, count - i), to + i, count - i);
}

void interleave_three(const float* from, int64_t plane, int64_t count, float* to) {
  for (int64_t next = 0; next < count; next += kLanes) {
    // The last vector overlaps the one before it.
    const int64_t i = std::min(next, count - kLanes);
    hn::StoreInterleaved3(load(from + i), load(from + plane + i), load(from + 2 * plane + i),
                          kFloats, to + 3 * i);
  }
}

void gather(const float* from, int64_t pixel_stride, int64_t channel_stride, int64_t count,
            int64_t channels, float* to) {
  if (channel_stride == 1 || channels == 1) {
    if (pixel_stride == channels) return copy(from, count * channels, to);
    for (int64_t i = 0; i < count; ++i) copy(from + i * pixel_stride, channels, to + i * channels);
  } else if (channels == 3 && pixel_stride == 1 && count >= kLanes) {
    interleave_three(from, channel_stride, count, to);
  } else {
    for (int64_t c = 0; c < channels; ++c, from += channel_stride) {
      for (int64_t i = 0; i < count; ++i) to[i * channels + c] = from[i * pixel_stride];
    }
  }
}

void scale(const float* const* pixels, int64_t count, const float* gate, int64_t channels,
           float* to, int64_t to_stride) {
  const int64_t whole = channels / kLanes * kLanes;
  const Vec last_gate = load_first(gate + whole, channels - whole);
  for (int64_t i = 0; i < count; ++i, to += to_stride) {
    const float* const from = pixels[i];
    for (int64_t c = 0; c < whole; c += kLanes) store(load(from + c) * load(gate + c), to + c);
    if (whole < channels) store(load_first(from + whole, channels - whole) * last_gate, to + whole);
  }
}

void scale_rows(const float* rows, const float* factors, int64_t count, int64_t width, float* to) {
  for (int64_t row = 0; row < count; ++row) {
    const Vec factor = splat(factors[row]);
    for (int64_t i = row * width; i < (row + 1) * width; i += kLanes)
      store(load(rows + i) * factor, to + i);
  }
}

}  // namespace

template <>
const PixelKernels& kernels_for<PixelKernels, kIsa>() {
  static constexpr PixelKernels kTable{gather, scale, scale_rows};
  return kTable;
}

}  // namespace oarlock::cpu
