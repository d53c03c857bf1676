// Toom-Cook over the points 0, a few pairs of +p and -p, and infinity. Every matrix follows from
// the points at compile time, and each pair shares the even and odd halves of its sums.
#include "micro/winograd.hpp"

#include <array>

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
namespace {

template <int kOutputs, int kTaps>
struct Scheme {
  static constexpr int kSize = kOutputs + kTaps - 1;
  static constexpr int kPairs = kSize / 2 - 1;

  // Points whose magnitudes multiply to about 1 keep rounding errors lowest.
  static constexpr double point(int pair) {
    constexpr double kPoints[3][3] = {{1}, {0.625, 1.5}, {0.5, 1, 2}};
    return kPoints[kPairs - 1][pair];
  }
  static constexpr double power(double base, int exponent) {
    return exponent == 0 ? 1 : base * power(base, exponent - 1);
  }
  // The product of (s - p^2) over every pair but one, lowest power of s first.
  static constexpr std::array<double, kPairs + 1> product_without(int skipped) {
    std::array<double, kPairs + 1> terms{1};
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair == skipped) continue;
      for (int i = kPairs; i >= 0; --i) {
        terms[i] = (i > 0 ? terms[i - 1] : 0) - power(point(pair), 2) * terms[i];
      }
    }
    return terms;
  }
  // The product of a point's distances to the other finite points.
  static constexpr double distances(int pair) {
    double product = 2 * power(point(pair), 2);
    for (int other = 0; other < kPairs; ++other) {
      if (other != pair) product *= power(point(pair), 2) - power(point(other), 2);
    }
    return product;
  }

  // Weighs every second element from `kFirst` by the terms of `product_without`.
  template <int kSkipped, int kFirst>
  static HWY_INLINE Vec weigh(const Vec (&in)[kSize]) {
    constexpr int kDegree = kSkipped < 0 ? kPairs : kPairs - 1;
    Vec sum = in[kFirst + 2 * kDegree];
    unroll<kDegree>([&](auto i) OARLOCK_INLINE {
      constexpr float kTerm = product_without(kSkipped)[i];
      sum = hn::MulAdd(in[kFirst + 2 * i], splat(kTerm), sum);
    });
    return sum;
  }

  static HWY_INLINE void input(const Vec (&in)[kSize], Vec (&out)[kSize]) {
    out[0] = weigh<-1, 0>(in);
    unroll<kPairs>([&](auto pair) OARLOCK_INLINE {
      constexpr float kPoint = point(pair);
      const Vec odd = weigh<pair, 1>(in);
      const Vec even = weigh<pair, 2>(in);
      out[2 * pair + 1] = kPoint == 1 ? even + odd : hn::MulAdd(odd, splat(kPoint), even);
      out[2 * pair + 2] = kPoint == 1 ? even - odd : hn::NegMulAdd(odd, splat(kPoint), even);
    });
    out[kSize - 1] = weigh<-1, 1>(in);
  }

  static HWY_INLINE void filter(const Vec (&in)[kTaps], Vec (&out)[kSize]) {
    constexpr float kAtZero = 1 / product_without(-1)[0];
    out[0] = in[0] * splat(kAtZero);
    unroll<kPairs>([&](auto pair) OARLOCK_INLINE {
      Vec halves[2] = {zero(), zero()};
      unroll<kTaps>([&](auto tap) OARLOCK_INLINE {
        constexpr int kPair = decltype(pair)::value;
        constexpr float kWeight = power(point(kPair), tap) / distances(kPair);
        halves[tap % 2] = hn::MulAdd(in[tap], splat(kWeight), halves[tap % 2]);
      });
      out[2 * pair + 1] = halves[0] + halves[1];
      out[2 * pair + 2] = halves[0] - halves[1];
    });
    out[kSize - 1] = in[kTaps - 1];
  }

  static HWY_INLINE void output(const Vec (&in)[kSize], Vec (&out)[kOutputs]) {
    out[0] = in[0];
    out[kOutputs - 1] = in[kSize - 1];
    unroll<kPairs>([&](auto pair) OARLOCK_INLINE {
      const Vec halves[2] = {in[2 * pair + 1] + in[2 * pair + 2],
                             in[2 * pair + 1] - in[2 * pair + 2]};
      unroll<kOutputs>([&](auto i) OARLOCK_INLINE {
        constexpr int kPair = decltype(pair)::value;
        constexpr float kWeight = power(point(kPair), i);
        if constexpr (kPair == 0 && i > 0 && i < kOutputs - 1) {
          out[i] = halves[i % 2] * splat(kWeight);
        } else if constexpr (kWeight == 1) {
          out[i] = out[i] + halves[i % 2];
        } else {
          out[i] = hn::MulAdd(halves[i % 2], splat(kWeight), out[i]);
        }
      });
    });
  }
};

// Applies `line` along the rows of a square, and then along its columns.
template <int kIn, int kOut, auto kLine, class Read, class WriteColumn>
HWY_INLINE void transform_square(Read read, WriteColumn write_column) {
  Vec rows[kIn][kOut];
  for (int y = 0; y < kIn; ++y) {
    Vec in[kIn];
    unroll<kIn>([&](auto x) OARLOCK_INLINE {
      in[x] = read(y * kIn + x);
      keep_in_register(in[x]);
    });
    Vec out[kOut];
    kLine(in, out);
    unroll<kOut>([&](auto x) OARLOCK_INLINE { rows[y][x] = out[x]; });
  }
  for (int x = 0; x < kOut; ++x) {
    Vec in[kIn];
    unroll<kIn>([&](auto y) OARLOCK_INLINE {
      in[y] = rows[y][x];
      keep_in_register(in[y]);
    });
    Vec out[kOut];
    kLine(in, out);
    write_column(x, out);
  }
}

template <int kSize>
HWY_INLINE void store_column(const Vec (&column)[kSize], float* top, int64_t stride) {
  unroll<kSize>([&](auto y) OARLOCK_INLINE { store(column[y], top + y * kSize * stride); });
}

template <class S>
void transform_input(const float* const* pixels, int64_t channels, float* positions,
                     int64_t stride) {
  const auto vector = [&](int64_t channel, auto load_lanes) OARLOCK_INLINE {
    transform_square<S::kSize, S::kSize, S::input>(
        [&](int i) OARLOCK_INLINE { return load_lanes(pixels[i] + channel); },
        [&](int x, const auto& column)
            OARLOCK_INLINE { store_column(column, positions + x * stride + channel, stride); });
  };
  int64_t channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes) {
    vector(channel, [](const float* at) OARLOCK_INLINE { return load(at); });
  }
  if (channel < channels) {
    vector(channel,
           [&](const float* at) OARLOCK_INLINE { return load_first(at, channels - channel); });
  }
}

template <class S, int kTaps>
void transform_filter(const float* taps, int64_t tap_stride, int64_t count, float* positions,
                      int64_t stride) {
  for (int64_t at = 0; at < count; at += kLanes) {
    transform_square<kTaps, S::kSize, S::filter>(
        [&](int i) OARLOCK_INLINE { return load(taps + i * tap_stride + at); },
        [&](int x, const auto& column)
            OARLOCK_INLINE { store_column(column, positions + x * stride + at, stride); });
  }
}

template <class S, int kOutputs>
void transform_output(const float* positions, int64_t stride, const float* bias, int64_t first,
                      int64_t last, const Epilogue& shared, const float* const* residuals,
                      float* const* pixels) {
  const Epilogue epilogue = shared;
  for (int64_t channel = first; channel < last; channel += kLanes) {
    const int64_t lanes = std::min<int64_t>(kLanes, last - channel);
    const Vec offset = load(bias + channel);
    const auto finish_column = [&](int x, Vec(&column)[kOutputs]) OARLOCK_INLINE {
      const auto add_residuals = [&]() OARLOCK_INLINE {
        unroll<kOutputs>([&](auto y) OARLOCK_INLINE {
          column[y] += load_first(residuals[y * kOutputs + x] + channel, lanes);
        });
      };
      unroll<kOutputs>([&](auto y) OARLOCK_INLINE { column[y] += offset; });
      if (epilogue.residual == Residual::kBeforeActivation) add_residuals();
      activate_in_registers(epilogue, column);
      if (epilogue.residual == Residual::kLast) add_residuals();
      unroll<kOutputs>([&](auto y) OARLOCK_INLINE {
        store_first(column[y], pixels[y * kOutputs + x] + channel, lanes);
      });
    };
    transform_square<S::kSize, kOutputs, S::output>(
        [&](int i) OARLOCK_INLINE { return load(positions + i * stride + channel); },
        finish_column);
  }
}

template <int kOutputs, int kTaps>
constexpr WinogradTransforms transforms() {
  using S = Scheme<kOutputs, kTaps>;
  return {kOutputs,
          kTaps,
          S::kSize,
          transform_input<S>,
          transform_filter<S, kTaps>,
          transform_output<S, kOutputs>};
}

}  // namespace

template <>
const WinogradKernels& kernels_for<WinogradKernels, kIsa>() {
  static constexpr WinogradKernels kTable{transforms<2, 3>(), transforms<4, 3>(),
                                          transforms<4, 5>()};
  return kTable;
}

}  // namespace oarlock::cpu
