#include "device/resampling.hpp"
#include "device/scalars.hpp"
#include "device/units.hpp"

namespace oarlock::gpu {
namespace {

// `Method::compute` gives one item of the result.
template <class Method, class T, int kLanes>
struct MapPixels {
  static constexpr int kThreads = 128;

  Method method;

  GPU_DEVICE void operator()() const {
    int index = item_index<kThreads>();
    if (index >= method.count) return;
    const int channel = method.items_per_pixel.peel(index) * kLanes;
    const Pixel pixel = method.outputs.pixel(index);
    store_lanes(method.y, method.y_strides.offset(pixel, channel),
                method.template compute<T, kLanes>(pixel, index, channel));
  }
};

template <class Method>
void launch_method(Stream& stream, const Method& method) {
  if (method.in_quads)
    return launch_over(stream, method.count, MapPixels<Method, float, 4>{method});
  with_float_type(method.x.type, [&]<class T>(T) {
    launch_over(stream, method.count, MapPixels<Method, T, 1>{method});
  });
}

// Evenly spaced places on one axis.
struct Span {
  int first, count, step;
};

// Calls `visit(cell, values)` for each cell of the box.
template <class T, int kLanes, class Visit>
GPU_DEVICE void for_each_cell(const PixelMap& map, int image, int channel,
                              const Span (&spans)[kSpatialAxes], Visit visit) {
  for (int z = 0; z < spans[0].count; ++z) {
    for (int y = 0; y < spans[1].count; ++y) {
      for (int x = 0; x < spans[2].count; ++x) {
        const int steps[] = {z, y, x};
        Pixel cell{image, {}}, inside{image, {}};
        GPU_UNROLL
        for (int axis = 0; axis < kSpatialAxes; ++axis) {
          cell.place[axis] = spans[axis].first + steps[axis] * spans[axis].step;
          inside.place[axis] = clamped(cell.place[axis], 0, map.inputs[axis] - 1);
        }
        visit(cell, load_lanes<T, kLanes>(map.x, map.x_strides.offset(inside, channel)));
      }
    }
  }
}

struct Pool : Pooling {
  template <class T, int kLanes>
  GPU_DEVICE Vector<T, kLanes> compute(const Pixel& pixel, int /*index*/, int channel) const {
    Span spans[kSpatialAxes];
    T divisor = 1;
    bool is_empty = false;
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      const WindowAxis& along = window[axis];
      const int place = pixel.place[axis];
      spans[axis] = is_adaptive ? share(axis, place) : cells_inside(along, place);
      divisor *= counts_padding ? taps_before(along, place, along.input + along.pad_end)
                                : spans[axis].count;
      is_empty |= spans[axis].count == 0;
    }
    const Opcode how = is_max ? Opcode::kMax : Opcode::kAdd;
    auto totals = repeated<T, kLanes>(!is_max ? T(0) : is_empty ? T(empty_max) : -infinity<T>());
    for_each_cell<T, kLanes>(*this, pixel.image, channel, spans, [&](const Pixel&, auto values) {
      totals = each_lane<T, kLanes>([&](int i) { return combined(how, totals[i], values[i]); });
    });
    return is_max ? totals : each_lane<T, kLanes>([&](int i) { return totals[i] / divisor; });
  }

  GPU_DEVICE Span share(int axis, int64_t place) const {
    const int size = outputs.sizes[axis].value;
    const auto first = static_cast<int>(place * inputs[axis] / size);
    return {first, static_cast<int>(divide_up((place + 1) * inputs[axis], size)) - first, 1};
  }

  static GPU_DEVICE int taps_before(const WindowAxis& axis, int64_t place, int64_t position) {
    int64_t taps = greater<int64_t>(position - (place * axis.stride - axis.pad_start), 0);
    if (axis.dilation != 1) taps = divide_up(taps, axis.dilation);
    return static_cast<int>(lesser<int64_t>(taps, axis.taps));
  }

  static GPU_DEVICE Span cells_inside(const WindowAxis& axis, int64_t place) {
    const int skipped = taps_before(axis, place, 0);
    const int64_t first = place * axis.stride + int64_t{skipped} * axis.dilation - axis.pad_start;
    return {static_cast<int>(first), taps_before(axis, place, axis.input) - skipped, axis.dilation};
  }
};

struct Resize : Resizing {
  GPU_DEVICE float source(int axis, int place) const {
    const float unbounded = rounded_product(ratios[axis], static_cast<float>(place) + centre);
    return lesser(unbounded - centre, static_cast<float>(inputs[axis] + 2));
  }

  template <class T>
  GPU_DEVICE T weight(T distance) const {
    if (interpolation == Interpolation::kLinear) return 1 - distance;
    const T a = -0.75, d = distance;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (d - 1) * (d - 2) * (d - 2);
  }

  template <class T, int kLanes>
  GPU_DEVICE Vector<T, kLanes> compute(const Pixel& pixel, int /*index*/, int channel) const {
    const int reach = interpolation == Interpolation::kCubic ? 2 : 1;
    Span spans[kSpatialAxes];
    T sources[kSpatialAxes];
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      sources[axis] = source(axis, pixel.place[axis]);
      const auto below = static_cast<int>(std::floor(sources[axis]));
      spans[axis] = axis < first_axis ? Span{0, 1, 1} : Span{below + 1 - reach, 2 * reach, 1};
    }
    Vector<T, kLanes> sums{};
    for_each_cell<T, kLanes>(*this, pixel.image, channel, spans,
                             [&](const Pixel& cell, auto values) {
                               T share = 1;
                               GPU_UNROLL
                               for (int axis = 0; axis < kSpatialAxes; ++axis) {
                                 if (axis >= first_axis)
                                   share *= weight(std::fabs(sources[axis] - T(cell.place[axis])));
                               }
                               add_scaled(sums, share, values);
                             });
    return sums;
  }
};

template <class Unit>
struct RepeatPixels : Resize {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    int index = item_index<kThreads>();
    if (index >= count) return;
    const int unit = items_per_pixel.peel(index);
    const Pixel pixel = outputs.pixel(index);
    Pixel nearest = pixel;
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      const auto place = static_cast<int>(std::floor(source(axis, pixel.place[axis]) + rounding));
      nearest.place[axis] = clamped(place, 0, inputs[axis] - 1);
    }
    set_element<Unit>(y.data, y_strides.offset(pixel, unit),
                      element_at<Unit>(x.data, x_strides.offset(nearest, unit)));
  }
};

struct SampleGrid : GridSampling {
  // In pixels. NaN stays NaN.
  template <class T>
  GPU_DEVICE T source(T coordinate, int size) const {
    const T low = aligns_corners ? T(0) : T(-0.5);
    const auto span = static_cast<T>(aligns_corners ? size - 1 : size);
    T place = rounded_product(coordinate + 1, span / 2) + low;
    if (padding == GridPadding::kReflection) {
      const T phase = span == 0 ? T(0) : std::fmod(std::fabs(place - low), 2 * span);
      place = low + (phase <= span ? phase : 2 * span - phase);
    }
    const T margin = padding == GridPadding::kZeros ? 2 : 0;
    return clamped(place, -margin, static_cast<T>(size - 1) + margin);
  }

  template <class T, int kLanes>
  GPU_DEVICE Vector<T, kLanes> compute(const Pixel& pixel, int index, int channel) const {
    Span spans[kSpatialAxes];
    T sources[kSpatialAxes] = {};
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      if (axis >= first_axis) {
        const int entry = index * (kSpatialAxes - first_axis) + kSpatialAxes - 1 - axis;
        sources[axis] = source(load<T>(grid, entry), inputs[axis]);
      }
      if (is_nan(sources[axis])) return {};
      if (is_nearest) sources[axis] = std::rint(sources[axis]);
      const auto below = static_cast<int>(std::floor(sources[axis]));
      const int first = greater(below, 0);
      spans[axis] = {first, lesser(below + (is_nearest ? 1 : 2), inputs[axis]) - first, 1};
    }
    Vector<T, kLanes> sums{};
    for_each_cell<T, kLanes>(*this, pixel.image, channel, spans,
                             [&](const Pixel& cell, auto values) {
                               T share = 1;
                               GPU_UNROLL
                               for (int axis = 0; axis < kSpatialAxes; ++axis) {
                                 share *= 1 - std::fabs(sources[axis] - T(cell.place[axis]));
                               }
                               add_scaled(sums, share, values);
                             });
    return sums;
  }
};

}  // namespace

void launch_pooling(Stream& stream, const Pooling& pooling) {
  launch_method(stream, Pool{pooling});
}

void launch_resizing(Stream& stream, const Resizing& resizing) {
  const Resize resize{resizing};
  if (resize.interpolation != Interpolation::kNearest) return launch_method(stream, resize);
  with_unit(resize.unit_bytes, [&]<class Unit>(Unit) {
    launch_over(stream, resize.count, RepeatPixels<Unit>{resize});
  });
}

void launch_grid_sampling(Stream& stream, const GridSampling& sampling) {
  launch_method(stream, SampleGrid{sampling});
}

}  // namespace oarlock::gpu
