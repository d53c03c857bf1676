// Windows, spans and views of images, shared by every kind of convolution.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace oarlock::cpu::conv {

// For a positive divisor.
inline int64_t divide_down(int64_t a, int64_t b) { return (a >= 0 ? a : a - b + 1) / b; }
inline int64_t divide_up(int64_t a, int64_t b) { return divide_down(a + b - 1, b); }
inline int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

inline constexpr int64_t kLineFloats = 16;

// Rows that lie an odd number of cache lines apart spread over every set of the cache.
inline int64_t spread_stride(int64_t floats) {
  return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
}

struct Size {
  int64_t height = 0;
  int64_t width = 0;
};

struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(int64_t i) const { return i >= begin && i < end; }
  Span within(Span bounds) const {
    const int64_t first = std::clamp(begin, bounds.begin, bounds.end);
    return {first, std::clamp(end, first, bounds.end)};
  }
  // One of `count` nearly equal pieces.
  Span piece(int64_t index, int64_t count) const {
    if (count == 1) return *this;
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
};

// A window along one axis.
struct Window {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_start = 0;
  int64_t pad_end = 0;
  int64_t output_padding = 0;
  bool same = false;
  bool transposed = false;

  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  bool is_identity() const {
    return kernel == 1 && stride == 1 && (same || (pad_start | pad_end | output_padding) == 0);
  }

  // Negative if the input is too small.
  int64_t output_size(int64_t input) const {
    if (same) return transposed ? input * stride : divide_up(input, stride);
    const int64_t pads = pad_start + pad_end;
    if (transposed) return (input - 1) * stride + extent() - pads + output_padding;
    return input + pads < extent() ? -1 : (input + pads - extent()) / stride + 1;
  }
  int64_t leading_pad(int64_t input) const {
    if (!same) return pad_start;
    const int64_t needed =
        transposed ? extent() - stride : (output_size(input) - 1) * stride + extent() - input;
    return std::max<int64_t>(needed, 0) / 2;
  }
  // The inputs that some outputs read, padding included.
  Span reach(Span outputs, int64_t pad) const {
    if (outputs.empty()) return {};
    if (transposed) {
      return {divide_up(outputs.begin + pad - extent() + 1, stride),
              divide_down(outputs.end - 1 + pad, stride) + 1};
    }
    return {outputs.begin * stride - pad, (outputs.end - 1) * stride - pad + extent()};
  }
  // The most inputs that so many neighbouring outputs can read.
  int64_t max_reach(int64_t outputs) const {
    return transposed ? (outputs + extent() - 2) / stride + 1 : (outputs - 1) * stride + extent();
  }
};

// Writes the addresses of `count` pixels, two to a vector. A thin layer spends as long on such
// tables as on a tenth of its sums.
template <class Float>
void list_pixels(Float* first, int64_t step, int64_t count, Float** table) {
  using Pair = uintptr_t __attribute__((vector_size(2 * sizeof(uintptr_t))));
  const uintptr_t bytes = step * sizeof(float);
  Pair pair = Pair{0, bytes} + reinterpret_cast<uintptr_t>(first);
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
#pragma GCC unroll 4
    for (int j = 0; j < 8; j += 2, pair += 2 * bytes)
      std::memcpy(table + i + j, &pair, sizeof pair);
  }
  for (; i < count; ++i) table[i] = first + i * step;
}

// One image, or the part of it that a ring of rows holds. Strides count floats.
struct Image {
  float* data = nullptr;
  int64_t height = 0;
  int64_t width = 0;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  int64_t channel_stride = 1;
  int64_t ring_rows = 0;  // 0 if every row has its own place.
  int64_t origin = 0;     // Where `data` would lie if the ring held every column and channel.

  float* pixel(int64_t y, int64_t x) const {
    if (ring_rows > 0) y %= ring_rows;
    return data + (y * row_stride + x * pixel_stride - origin);
  }
};

}  // namespace oarlock::cpu::conv
