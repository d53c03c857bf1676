// The steps of convolution by Fourier transforms of square tiles, with channels in the lanes.
//
// For a tile of size n, the frequencies are the odd multiples of pi / n. None is its own conjugate,
// so n real samples give exactly n / 2 complex values, and a tile gives (n / 2)^2 *positions* of
// four real components each.
//
// A position stands for two complex numbers, whose products take three real ones each: so it is
// six matrix products.
//
// A whole filter's spectrum would be many times its size. It is made again for each position from
// the filter's even and odd parts, which costs about as much as twenty more tiles.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

inline constexpr int64_t kFourierProducts = 6;
inline constexpr int64_t kMinFourierKernel = 7, kMaxFourierKernel = 13;

// One vector of channels of a tile of an image. Rows and columns outside the bounds are zero.
struct FourierInput {
  const float* first;  // The first pixel within the bounds.
  int64_t row_stride, pixel_stride;
  int64_t top, bottom, left, right;
  int64_t channels;
};

// One vector of channels of a tile's results, which start `margin` from its edges.
struct FourierOutput {
  float* first;
  int64_t row_stride, pixel_stride;
  int64_t rows, columns, margin;
  int64_t channels;
  const float* bias;  // A whole vector.
};

// One position's components in the spectra of several tiles and vectors of channels, and the
// matrices of its products, which have a row for each tile.
struct FourierPosition {
  float* components;
  int64_t spectrum_stride;  // A tile's spectra follow one another.
  int64_t tile_stride;
  int64_t tiles, vectors;
  float* matrices;
  int64_t matrix_stride;
};

// A *weight* is a vector of channels for each tap of the filter. Angles count pi / 32.
struct FourierFilterKernels {
  // Replaces taps by their even and odd parts.
  void (*split)(float* taps, int64_t weights);
  // Gives each weight 2 * `kernel` vectors for one horizontal frequency.
  void (*across)(const float* parts, int64_t weights, int64_t angle, float* half);
  // Finishes those for one vertical frequency, as a vector in each of the products' matrices.
  void (*down)(const float* half, int64_t weights, int64_t angle, float* matrices,
               int64_t matrix_stride);
};

// A spectrum is a vector for each pixel, by horizontal frequency, vertical frequency and component.
struct FourierTransforms {
  int64_t size;
  void (*forward)(const FourierInput& input, float* spectrum);
  void (*inverse)(const float* spectrum, const FourierOutput& output);

  int64_t angle(int64_t frequency) const { return (4 * frequency + 1) * 32 / size; }
};

struct FourierKernels {
  FourierTransforms tile16, tile32;
  FourierFilterKernels filters[(kMaxFourierKernel - kMinFourierKernel) / 2 + 1];
  void (*to_matrices)(const FourierPosition& position);
  void (*from_matrices)(const FourierPosition& position, bool accumulate);
};

}  // namespace oarlock::cpu
