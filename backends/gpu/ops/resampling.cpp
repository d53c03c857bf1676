// Pools, resizing and grid sampling.
#include "device/resampling.hpp"

#include <limits>

#include "ops/registry.hpp"
#include "ops/window.hpp"

namespace oarlock::gpu {
namespace {

class Resampling : public DeviceKernel {
 public:
  explicit Resampling(sdk::KernelSetup& setup) : op_(setup.op()) {
    setup.operand_takes(0, sdk::kPitched);
    setup.result_takes(0, sdk::kPitched);
  }

 protected:
  // With an item for each element, and no element types yet.
  static PixelMap map_of(Frame frame) {
    const sdk::Tensor x = frame.operand(0), y = frame.result();
    PixelMap map{.x = {x.data()},
                 .y = {y.data()},
                 .x_strides = image_strides(strides_of(x)),
                 .y_strides = image_strides(strides_of(y)),
                 .inputs = {1, 1, 1},
                 .outputs = pixel_grid(y.dims()),
                 .items_per_pixel = Divisor(y.dim(-1)),
                 .count = static_cast<int>(y.count())};
    int* input = map.inputs + first_spatial_axis(x.rank());
    for (const int64_t dim : x.dims().subspan(1, x.rank() - 2)) *input++ = static_cast<int>(dim);
    return map;
  }

  static Alignment alignment_of(const PixelMap& map, DType dtype) {
    return Alignment(size_of(dtype))
        .image(map.x.data, map.x_strides)
        .image(map.y.data, map.y_strides)
        .elements(map.items_per_pixel.value);
  }

  static void group_items(PixelMap& map, int factor) {
    map.items_per_pixel = Divisor(map.items_per_pixel.value / factor);
    map.count /= factor;
  }

  static PixelMap float_map_of(Frame frame) {
    PixelMap map = map_of(frame);
    const DType dtype = frame.result().dtype();
    map.x.type = map.y.type = element_of(dtype);
    map.in_quads = dtype == DType::kF32 && alignment_of(map, dtype).allows_quads();
    if (map.in_quads) group_items(map, 4);
    return map;
  }

  bool says(const char* name, std::string_view choice) const {
    return op_.string_attr(name) == choice;
  }

  sdk::Op op_;
};

double lowest_finite(DType dtype) {
  if (dtype == DType::kF16) return f16_to_float(0xfbff);
  if (dtype == DType::kBF16) return bf16_to_float(0xff7f);
  if (dtype == DType::kF32) return std::numeric_limits<float>::lowest();
  return std::numeric_limits<double>::lowest();
}

class Pool final : public Resampling {
 public:
  using Resampling::Resampling;

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    Pooling pooling{float_map_of(call)};
    pooling.is_adaptive = op_.is("tensor.adaptive_pool");
    pooling.is_max = says("kind", "max");
    pooling.empty_max = lowest_finite(y.dtype());
    if (!pooling.is_adaptive) {
      pooling.counts_padding = op_.bool_attr("count_padding");
      const Ints kernel = op_.ints_attr("kernel");
      const Window window(op_, /*is_transposed=*/false);
      for (size_t i = 0; i < kernel.size(); ++i) {
        pooling.window[first_spatial_axis(x.rank()) + i] =
            window.resolve(i, x.dims()[i + 1], kernel[i], y.dims()[i + 1]);
      }
    }
    launch_pooling(stream_of(call), pooling);
  }
};

class Resize final : public Resampling {
 public:
  using Resampling::Resampling;

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const bool is_nearest = says("kind", "nearest");
    Resizing resizing{is_nearest ? map_of(call) : float_map_of(call)};
    if (is_nearest) {
      count_in_units(resizing, alignment_of(resizing, y.dtype()));
    } else {
      resizing.interpolation =
          says("kind", "cubic") ? Interpolation::kCubic : Interpolation::kLinear;
    }
    resizing.first_axis = first_spatial_axis(x.rank());
    resizing.centre = says("coordinates", "half_pixel") ? 0.5F : 0;
    resizing.rounding = says("rounding", "half_up") ? 0.5F : 0;
    for (size_t i = 0; i + 2 < x.rank(); ++i) {
      resizing.ratios[resizing.first_axis + i] = ratio(i, x.dims()[i + 1], y.dims()[i + 1]);
    }
    launch_resizing(stream_of(call), resizing);
  }

 private:
  static void count_in_units(Resizing& resizing, const Alignment& alignment) {
    resizing.unit_bytes = alignment.unit_bytes();
    group_items(resizing, alignment.factor());
    for (ImageStrides* strides : {&resizing.x_strides, &resizing.y_strides}) {
      strides->image /= alignment.factor();
      for (int& stride : strides->place) stride /= alignment.factor();
    }
  }

  float ratio(size_t axis, int64_t input, int64_t output) const {
    if (output == 1) return 0;
    if (says("coordinates", "align_corners")) {
      return static_cast<float>(input - 1) / static_cast<float>(output - 1);
    }
    const Floats scales = op_.floats_attr("scales");
    if (scales.empty()) return static_cast<float>(input) / static_cast<float>(output);
    return 1 / static_cast<float>(scales[axis]);
  }
};

class GridSample final : public Resampling {
 public:
  using Resampling::Resampling;

  void run(const sdk::Call& call) const override {
    const GridPadding padding = says("padding", "zeros")    ? GridPadding::kZeros
                                : says("padding", "border") ? GridPadding::kBorder
                                                            : GridPadding::kReflection;
    launch_grid_sampling(
        stream_of(call),
        {float_map_of(call), source_of(call.operand(1)), first_spatial_axis(call.result().rank()),
         says("kind", "nearest"), op_.bool_attr("align_corners"), padding});
  }
};

}  // namespace

void add_resampling(Registry& registry) {
  registry.add_kernel<Pool>("tensor.pool", has_real_dtypes);
  registry.add_kernel<Pool>("tensor.adaptive_pool", has_real_dtypes);
  registry.add_kernel<Resize>("tensor.resize", any_dtype);
  registry.add_kernel<GridSample>("tensor.grid_sample", has_real_dtypes);
}

}  // namespace oarlock::gpu
