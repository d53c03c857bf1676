// Operators that read an image between its pixels.
#include <algorithm>
#include <cmath>

#include "kernels.hpp"
#include "window.hpp"

namespace oarlock::reference {
namespace {

// A pixel, or its place on one axis, and its share of an output.
struct Share {
  int64_t pixel;
  double weight;
};
using Shares = std::vector<Share>;

double cubic_weight(double distance) {
  constexpr double kA = -0.75;
  const double d = distance;
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : kA * (((d - 5) * d + 8) * d - 4);
}

// The places round `source`, which may lie outside the image.
void add_neighbours(double source, bool cubic, Shares& shares) {
  const auto below = static_cast<int64_t>(std::floor(source));
  for (int64_t place = below - (cubic ? 1 : 0); place <= below + (cubic ? 2 : 1); ++place) {
    const double distance = std::abs(source - static_cast<double>(place));
    shares.push_back({place, cubic ? cubic_weight(distance) : 1 - distance});
  }
}

// Calls `write(pixel, shares)` for each pixel of the result. `locate(pixel, axis, place, shares)`
// adds the places that it reads on one axis.
template <class Locate, class Write>
void for_each_pixel(const Frame& f, Locate locate, Write write) {
  Shares shares, along, earlier;
  for (int64_t pixel = 0, count = f.result().count() / f.result().dim(-1); pixel < count; ++pixel) {
    const Dims position = pixel_position(f.result(), pixel);
    shares.assign(1, {position[0], 1});
    for (size_t axis = 1; axis < position.size(); ++axis) {
      along.clear();
      locate(pixel, axis, position[axis], along);
      earlier.swap(shares);
      shares.clear();
      for (const Share outer : earlier) {
        for (const Share inner : along) {
          shares.push_back(
              {outer.pixel * f.operand(0).dims()[axis] + inner.pixel, outer.weight * inner.weight});
        }
      }
    }
    write(pixel, shares);
  }
}

template <class T, class Locate>
void interpolate(const Frame& f, Locate locate) {
  const int64_t channels = f.result().dim(-1);
  const T* x = f.in<T>(0);
  T* y = f.out<T>();
  for_each_pixel(f, locate, [&](int64_t pixel, const Shares& shares) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      double sum = 0;
      for (const Share share : shares) sum += share.weight * x[share.pixel * channels + channel];
      y[pixel * channels + channel] = static_cast<T>(sum);
    }
  });
}

// Coordinates are f32 whatever the image is: every backend must pick the same nearest pixel.
class ResizeLocator {
 public:
  explicit ResizeLocator(const Frame& f)
      : inputs_(f.operand(0).dims()),
        kind_(f.op().string_attr("kind")),
        shift_(f.op().string_attr("coordinates") == "half_pixel" ? 0.5F : 0),
        rounding_(f.op().string_attr("rounding") == "half_up" ? 0.5F : 0) {
    const Floats scales = f.op().floats_attr("scales");
    for (size_t axis = 1; axis + 1 < inputs_.size(); ++axis) {
      const int64_t input = inputs_[axis];
      const int64_t output = f.result().dims()[axis];
      if (output == 1) {
        ratios_[axis] = 0;
      } else if (f.op().string_attr("coordinates") == "align_corners") {
        ratios_[axis] = static_cast<float>(input - 1) / static_cast<float>(output - 1);
      } else if (scales.empty()) {
        ratios_[axis] = static_cast<float>(input) / static_cast<float>(output);
      } else {
        ratios_[axis] = 1 / static_cast<float>(scales[axis - 1]);
      }
    }
  }

  void operator()(int64_t /*pixel*/, size_t axis, int64_t place, Shares& shares) const {
    const float unbounded = ratios_[axis] * (static_cast<float>(place) + shift_) - shift_;
    const float source = std::min(unbounded, static_cast<float>(inputs_[axis] + 2));
    if (kind_ == "nearest") {
      shares.push_back({static_cast<int64_t>(std::floor(source + rounding_)), 1});
    } else {
      add_neighbours(source, kind_ == "cubic", shares);
    }
    for (Share& share : shares)
      share.pixel = std::clamp<int64_t>(share.pixel, 0, inputs_[axis] - 1);
  }

 private:
  Ints inputs_;
  std::string_view kind_;
  float shift_;
  float rounding_;
  float ratios_[kMaxRank] = {};
};

void resize_nearest(const Frame& f) {
  const size_t bytes = f.result().dim(-1) * size_of(f.result().dtype());
  for_each_pixel(f, ResizeLocator(f), [&](int64_t pixel, const Shares& shares) {
    std::memcpy(f.out<std::byte>() + pixel * bytes, f.in<std::byte>(0) + shares[0].pixel * bytes,
                bytes);
  });
}

template <class T>
void resize(const Frame& f) {
  interpolate<T>(f, ResizeLocator(f));
}

// Folds a coordinate back and forth between two mirrors.
template <class T>
T reflected(T source, T low, T span) {
  if (span == 0) return low;
  const T phase = std::fmod(std::abs(source - low), 2 * span);
  return low + (phase <= span ? phase : 2 * span - phase);
}

template <class T>
void grid_sample(const Frame& f) {
  const bool nearest = f.op().string_attr("kind") == "nearest";
  const bool align_corners = f.op().bool_attr("align_corners");
  const std::string_view padding = f.op().string_attr("padding");
  const int64_t spatial = f.operand(1).dim(-1);
  interpolate<T>(f, [&](int64_t pixel, size_t axis, int64_t /*place*/, Shares& shares) {
    const int64_t size = f.operand(0).dims()[axis];
    const T low = align_corners ? 0 : T{-0.5};
    const auto span = static_cast<T>(align_corners ? size - 1 : size);
    T source = (f.in<T>(1)[(pixel + 1) * spatial - axis] + 1) * (span / 2) + low;
    if (padding == "reflection") source = reflected(source, low, span);
    if (std::isnan(source)) return;
    const T margin = padding == "zeros" ? 2 : 0;
    source = std::clamp(source, -margin, static_cast<T>(size - 1) + margin);
    if (nearest) {
      shares.push_back({static_cast<int64_t>(std::nearbyint(source)), 1});
    } else {
      add_neighbours(source, /*cubic=*/false, shares);
    }
    std::erase_if(shares, [&](Share share) { return share.pixel < 0 || share.pixel >= size; });
  });
}

}  // namespace

void add_sampling(Kernels& kernels) {
  kernels.add("resize", resize_nearest, [](Op op) { return op.string_attr("kind") == "nearest"; });
  kernels.add_arithmetic("resize", {resize<float>, resize<double>});
  kernels.add_arithmetic("grid_sample", {grid_sample<float>, grid_sample<double>});
}

}  // namespace oarlock::reference
