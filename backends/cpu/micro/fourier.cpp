#include "micro/fourier.hpp"

#include <array>
#include <numbers>

#include "micro/simd.hpp"

namespace oarlock::cpu {
namespace {

// cos(pi * n / 32), by a series that the compiler sums.
constexpr auto kCosines = [] {
  std::array<float, 64> table{};
  for (int n = 0; n < 64; ++n) {
    const double angle = std::numbers::pi * (n <= 32 ? n : 64 - n) / 32;
    double term = 1, sum = 1;
    for (int power = 2; power < 40; power += 2) {
      sum += term *= -angle * angle / (power * (power - 1));
    }
    table[n] = n % 32 == 16 ? 0 : static_cast<float>(sum);
  }
  return table;
}();

constexpr float cosine(int64_t n) { return kCosines[n & 63]; }
constexpr float sine(int64_t n) { return cosine(n - 16); }
constexpr int reverse_bits(int n, int size) {
  return size == 1 ? 0 : n % 2 * size / 2 + reverse_bits(n / 2, size / 2);
}

struct Complex {
  Vec re, im;
};

HWY_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }

// z times exp(i * pi * kAngle / 32).
template <int kAngle>
HWY_INLINE Complex turn(Complex z) {
  if constexpr (kAngle == 0) return z;
  if constexpr (kAngle == 16) return {hn::Neg(z.im), z.re};
  if constexpr (kAngle == -16) return {z.im, hn::Neg(z.re)};
  const Vec c = splat(cosine(kAngle)), s = splat(sine(kAngle));
  return {hn::MulSub(z.re, c, z.im * s), hn::MulAdd(z.re, s, z.im * c)};
}

// From natural to bit-reversed order.
template <int kSize>
HWY_INLINE void analyse(Complex* z) {
  if constexpr (kSize > 1) {
    unroll<kSize / 2>([&](auto n) OARLOCK_INLINE {
      const Complex a = z[n], b = z[n + kSize / 2];
      z[n] = a + b;
      z[n + kSize / 2] = turn<-64 * n / kSize>(a - b);
    });
    analyse<kSize / 2>(z);
    analyse<kSize / 2>(z + kSize / 2);
  }
}

// Undoes `analyse`, but for a factor of kSize.
template <int kSize>
HWY_INLINE void synthesise(Complex* z) {
  if constexpr (kSize > 1) {
    synthesise<kSize / 2>(z);
    synthesise<kSize / 2>(z + kSize / 2);
    unroll<kSize / 2>([&](auto n) OARLOCK_INLINE {
      const Complex a = z[n], b = turn<64 * n / kSize>(z[n + kSize / 2]);
      z[n] = a + b;
      z[n + kSize / 2] = a - b;
    });
  }
}

// Where a line has its values, in vectors. They are samples, or else pairs of parts.
template <int64_t kPairStride, int64_t kPartStride, class Float = float>
struct Line {
  Float* data;

  HWY_INLINE Float* operator[](int index) const {
    return data + (index / 2 * kPairStride + index % 2 * kPartStride) * kLanes;
  }
};

template <int kSize>
class Tile {
  static constexpr int kHalf = kSize / 2;
  // Between the two axes' transforms, rows are padded so that they do not evict one another.
  static constexpr int kPaddedRow = kSize + 1;
  using Scratch = float[kSize * kPaddedRow * kLanes];
  using ScratchRow = Line<2, 1>;
  using ScratchColumn = Line<2 * kPaddedRow, kPaddedRow>;

  template <class Float>
  static HWY_INLINE Line<4, 2, Float> column_of(Float* spectrum, int column) {
    return {Line<4 * kHalf, 1, Float>{spectrum}[column]};
  }

  // Frequency m is (4 m + 1) pi / kSize, at which the second half of the samples turns by -i.
  template <class Input, class Output>
  static HWY_INLINE void transform_line(Input in, Output out) {
    Complex z[kHalf];
    unroll<kHalf>([&](auto n) OARLOCK_INLINE {
      z[n] = turn<-n * 32 / kSize>({load(in[n]), hn::Neg(load(in[n + kHalf]))});
    });
    analyse<kHalf>(z);
    unroll<kHalf>([&](auto n) OARLOCK_INLINE {
      constexpr int kPlace = 2 * reverse_bits(n, kHalf);
      store(z[n].re, out[kPlace]);
      store(z[n].im, out[kPlace + 1]);
    });
  }

  template <class Input, class Output>
  static HWY_INLINE void restore_line(Input in, Output out) {
    Complex z[kHalf];
    unroll<kHalf>([&](auto n) OARLOCK_INLINE {
      constexpr int kPlace = 2 * reverse_bits(n, kHalf);
      z[n] = {load(in[kPlace]), load(in[kPlace + 1])};
    });
    synthesise<kHalf>(z);
    unroll<kHalf>([&](auto n) OARLOCK_INLINE {
      const Complex pair = turn<n * 32 / kSize>(z[n]);
      store(pair.re, out[n]);
      store(hn::Neg(pair.im), out[n + kHalf]);
    });
  }

  static void forward(const FourierInput& shared, float* spectrum) {
    const FourierInput input = shared;
    alignas(64) Scratch rows;
    for (int row = 0; row < kSize; ++row) {
      float* const line = rows + row * kPaddedRow * kLanes;
      const bool real = row >= input.top && row < input.bottom;
      if (!real || input.right - input.left < kSize) {
        for (int n = 0; n < kSize; ++n) store(zero(), line + n * kLanes);
      }
      for (int n = 0; n < kSize * kLanes; n += 16) {
        __builtin_prefetch(spectrum + row * kSize * kLanes + n, 1, 2);
      }
      if (!real) continue;
      const float* pixel = input.first + (row - input.top) * input.row_stride;
      for (int64_t n = input.left; n < input.right; ++n, pixel += input.pixel_stride) {
        __builtin_prefetch(pixel + 2 * input.row_stride, 0, 2);
        store(load_first(pixel, input.channels), line + n * kLanes);
      }
      transform_line(ScratchRow{line}, ScratchRow{line});
    }
    for (int column = 0; column < kSize; ++column) {
      transform_line(ScratchColumn{rows + column * kLanes}, column_of(spectrum, column));
    }
  }

  static void inverse(const float* spectrum, const FourierOutput& shared) {
    const FourierOutput output = shared;
    alignas(64) Scratch rows;
    for (int column = 0; column < kSize; ++column) {
      for (int64_t n = 0; n < output.columns && column < output.rows; ++n) {
        __builtin_prefetch(output.first + column * output.row_stride + n * output.pixel_stride, 1,
                           2);
      }
      restore_line(column_of(spectrum, column), ScratchColumn{rows + column * kLanes});
    }
    // Makes up for the two transforms and for the sums in `from_matrices`.
    const Vec scale = splat(1.0f / (kHalf * kHalf * 2));
    const Vec bias = load(output.bias);
    for (int64_t row = 0; row < output.rows; ++row) {
      float* const line = rows + (row + output.margin) * kPaddedRow * kLanes;
      restore_line(ScratchRow{line}, ScratchRow{line});
      float* to = output.first + row * output.row_stride;
      for (int n = 0; n < output.columns; ++n, to += output.pixel_stride) {
        store_first(hn::MulAdd(load(line + (n + output.margin) * kLanes), scale, bias), to,
                    output.channels);
      }
    }
  }

 public:
  static constexpr FourierTransforms kTransforms{kSize, forward, inverse};
};

// The components are those of 1, i, j and ij, with i turning across and j turning down. Setting j
// to i and to -i gives the two complex numbers.
HWY_INLINE std::array<Complex, 2> complex_pair(Vec one, Vec i, Vec j, Vec ij) {
  return {{{one - ij, i + j}, {one + ij, i - j}}};
}

template <class Body>
HWY_INLINE void for_each_cell(const FourierPosition position, Body body) {
  float* cell = position.matrices;
  for (int64_t tile = 0; tile < position.tiles; ++tile) {
    float* components = position.components + tile * position.tile_stride;
    for (int64_t v = 0; v < position.vectors;
         ++v, cell += kLanes, components += position.spectrum_stride) {
      body(components,
           [&](int product) OARLOCK_INLINE { return cell + product * position.matrix_stride; });
    }
  }
}

// Gauss's three products for x g: (xr + xi) gr, xi (gr + gi) and xr (gi - gr).
void to_matrices(const FourierPosition& position) {
  for_each_cell(position, [](const float* from, auto matrix) OARLOCK_INLINE {
    const auto pair = complex_pair(load(from), load(from + kLanes), load(from + 2 * kLanes),
                                   load(from + 3 * kLanes));
    unroll<2>([&](auto n) OARLOCK_INLINE {
      store(pair[n].re + pair[n].im, matrix(3 * n));
      store(pair[n].im, matrix(3 * n + 1));
      store(pair[n].re, matrix(3 * n + 2));
    });
  });
}

void from_matrices(const FourierPosition& position, bool accumulate) {
  for_each_cell(position, [=](float* to, auto matrix) OARLOCK_INLINE {
    Complex pair[2];
    unroll<2>([&](auto n) OARLOCK_INLINE {
      const Vec shared = load(matrix(3 * n));
      pair[n] = {shared - load(matrix(3 * n + 1)), shared + load(matrix(3 * n + 2))};
    });
    const Complex sum = pair[0] + pair[1];
    const Vec components[] = {sum.re, sum.im, pair[0].im - pair[1].im, pair[1].re - pair[0].re};
    unroll<4>([&](auto n) OARLOCK_INLINE {
      store(accumulate ? load(to + n * kLanes) + components[n] : components[n], to + n * kLanes);
    });
  });
}

// Along each axis, the even parts take the places from the centre on and the odd ones those before.
template <int kKernel>
struct Filter {
  static constexpr int kCentre = kKernel / 2;

  static void split(float* taps, int64_t weights) {
    for (; weights > 0; --weights, taps += kKernel * kKernel * kLanes) {
      for (const int step : {kLanes, kKernel * kLanes}) {
        for (int line = 0; line < kKernel; ++line) {
          float* centre = taps + line * ((kKernel + 1) * kLanes - step) + kCentre * step;
          for (int s = 1; s <= kCentre; ++s) {
            const Vec after = load(centre + s * step), before = load(centre - s * step);
            store(after + before, centre + s * step);
            store(after - before, centre - s * step);
          }
        }
      }
    }
  }

  // The response of a line of parts at one frequency.
  class Response {
   public:
    explicit Response(int64_t angle) {
      for (int s = 1; s <= kCentre; ++s) {
        cosines_[s - 1] = splat(cosine(angle * s));
        sines_[s - 1] = splat(sine(angle * s));
      }
    }

    HWY_INLINE Complex operator()(const float* parts) const {
      const float* centre = parts + kCentre * kLanes;
      Complex sum{load(centre), zero()};
      unroll<kCentre>([&](auto s) OARLOCK_INLINE {
        sum.re = hn::MulAdd(load(centre + (s + 1) * kLanes), cosines_[s], sum.re);
        sum.im = hn::MulAdd(load(centre - (s + 1) * kLanes), sines_[s], sum.im);
      });
      return sum;
    }

   private:
    Vec cosines_[kCentre], sines_[kCentre];
  };

  static void across(const float* parts, int64_t weights, int64_t angle, float* half) {
    const Response response(angle);
    for (; weights > 0; --weights, half += 2 * kKernel * kLanes) {
      for (int row = 0; row < kKernel; ++row, parts += kKernel * kLanes) {
        const Complex value = response(parts);
        store(value.re, half + row * kLanes);
        store(value.im, half + (kKernel + row) * kLanes);
      }
    }
  }

  static void down(const float* half, int64_t weights, int64_t angle, float* matrices,
                   int64_t matrix_stride) {
    const Response response(angle);
    for (; weights > 0; --weights, half += 2 * kKernel * kLanes, matrices += kLanes) {
      const Complex even = response(half), odd = response(half + kKernel * kLanes);
      const auto pair = complex_pair(even.re, odd.re, even.im, odd.im);
      unroll<2>([&](auto n) OARLOCK_INLINE {
        store(pair[n].re, matrices + 3 * n * matrix_stride);
        store(pair[n].re + pair[n].im, matrices + (3 * n + 1) * matrix_stride);
        store(pair[n].im - pair[n].re, matrices + (3 * n + 2) * matrix_stride);
      });
    }
  }

  static constexpr FourierFilterKernels kKernels{split, across, down};
};

}  // namespace

template <>
const FourierKernels& kernels_for<FourierKernels, kIsa>() {
  static constexpr FourierKernels kTable{
      Tile<16>::kTransforms,
      Tile<32>::kTransforms,
      {Filter<7>::kKernels, Filter<9>::kKernels, Filter<11>::kKernels, Filter<13>::kKernels},
      to_matrices,
      from_matrices};
  return kTable;
}

}  // namespace oarlock::cpu
