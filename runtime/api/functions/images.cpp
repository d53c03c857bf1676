// Functions over the spatial axes: convolutions, pooling, padding and resampling.

#include <algorithm>
#include <cctype>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

Shape per_axis(std::string_view function, const IntList& given, size_t count = 2) {
  const Shape& values = given.values();
  expect(values.size() == 1 || values.size() == count, function, ": expected ", count,
         " sizes, got ", Ints(values));
  return values.size() == 1 ? Shape(count, values[0]) : values;
}

// A Padding as the attributes of an operator on images.
struct PaddingAttributes {
  PaddingAttributes(std::string_view function, const Padding& padding) : sizes(padding.sizes) {
    for (const char letter : padding.algorithm) name += static_cast<char>(std::toupper(letter));
    if (!name.empty()) sizes = {0};
    if (name.empty()) name = "EXPLICIT";
    if (sizes.size() != 4) sizes = per_axis(function, sizes);
  }

  Attribute paddings() const { return {"paddings", sizes}; }
  Attribute algorithm() const { return {"padding_algorithm", std::string_view(name)}; }

  Shape sizes;
  std::string name;
};

Attribute image_layout(std::string_view function, std::string_view data_format) {
  return {"data_format", is_channels_last(function, data_format) ? "NHWC" : "NCHW"};
}

Tensor add_bias(const Tensor& y, const Tensor& bias, std::string_view data_format) {
  if (!bias) return y;
  Shape shape(y.ndim(), 1);
  shape[is_channels_last("conv", data_format) ? y.ndim() - 1 : 1] = -1;
  return y + reshape(bias, shape);
}

Tensor pool(std::string_view function, const char* type, const Tensor& x,
            const IntList& kernel_size, const IntList& stride, const Padding& padding,
            bool ceil_mode, bool exclusive, bool adaptive, std::string_view data_format) {
  const PaddingAttributes pads(function, padding);
  return call({"pool2d"}, {x, axes(per_axis(function, kernel_size))},
              {{"strides", per_axis(function, stride.empty() ? kernel_size : stride)},
               pads.paddings(),
               pads.algorithm(),
               {"ceil_mode", ceil_mode},
               {"exclusive", exclusive},
               {"adaptive", adaptive},
               {"pooling_type", type},
               image_layout(function, data_format)});
}

Tensor pad_spatial_axes(const Tensor& x, Shape pairs, std::string_view mode, double value,
                        bool channels_last) {
  const int64_t count = x.ndim() - 2;
  expect(count >= 1 && count <= 3 && std::ssize(pairs) == 2 * count, "pad: ", Ints(pairs),
         " is not a pair for each spatial axis of ", x);
  // Paddle pads only volumes.
  Shape added;
  for (int64_t i = 0; i < 3 - count; ++i) added.push_back(i + (channels_last ? 1 : 2));
  pairs.resize(6, 0);
  const Tensor padded = call(
      {"pad3d"}, {added.empty() ? x : unsqueeze(x, added), axes(pairs)},
      {{"mode", mode}, {"pad_value", value}, {"data_format", channels_last ? "NDHWC" : "NCDHW"}});
  return added.empty() ? padded : squeeze(padded, added);
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias, const IntList& stride,
              const Padding& padding, const IntList& dilation, int64_t groups,
              std::string_view data_format) {
  expect(x.ndim() == 3 && weight.ndim() == 3 && padding.sizes.size() <= 2,
         "conv1d: expected two tensors of rank 3 and at most two paddings, got ", x, " and ",
         weight);
  const int64_t row = is_channels_last("conv1d", data_format) ? 1 : 2;
  Padding pads = padding;
  if (!pads.sizes.empty()) pads.sizes = {0, 0, padding.sizes.front(), padding.sizes.back()};
  return squeeze(conv2d(unsqueeze(x, row), unsqueeze(weight, 2), bias,
                        Shape{1, per_axis("conv1d", stride, 1)[0]}, pads,
                        Shape{1, per_axis("conv1d", dilation, 1)[0]}, groups, data_format),
                 row);
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const IntList& stride,
              const Padding& padding, const IntList& dilation, int64_t groups,
              std::string_view data_format) {
  const PaddingAttributes pads("conv2d", padding);
  const Tensor y = call({"conv2d", "Conv2dGradNodeFinal"}, {x, api::weight(weight)},
                        {{"strides", per_axis("conv2d", stride)},
                         pads.paddings(),
                         pads.algorithm(),
                         {"dilations", per_axis("conv2d", dilation)},
                         {"groups", groups},
                         image_layout("conv2d", data_format)});
  return add_bias(y, bias, data_format);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const IntList& stride, const Padding& padding,
                        const IntList& output_padding, const IntList& dilation, int64_t groups,
                        const IntList& output_size, std::string_view data_format) {
  constexpr std::string_view kName = "conv2d_transpose";
  const PaddingAttributes pads(kName, padding);
  Shape extra = per_axis(kName, output_padding);
  if (extra == Shape{0, 0}) extra.clear();
  expect(extra.empty() || output_size.empty(), kName, ": output_padding excludes output_size");
  const Tensor y = call(
      {kName},
      {x, api::weight(weight), axes(output_size.empty() ? Shape() : per_axis(kName, output_size))},
      {{"strides", per_axis(kName, stride)},
       pads.paddings(),
       pads.algorithm(),
       {"output_padding", extra},
       {"dilations", per_axis(kName, dilation)},
       {"groups", groups},
       image_layout(kName, data_format)});
  return add_bias(y, bias, data_format);
}

Tensor max_pool2d(const Tensor& x, const IntList& kernel_size, const IntList& stride,
                  const Padding& padding, bool return_mask, bool ceil_mode,
                  std::string_view data_format) {
  expect(!return_mask, "max_pool2d: for a mask, call the operator paddle.max_pool2d_with_index");
  return pool("max_pool2d", "max", x, kernel_size, stride, padding, ceil_mode, true, false,
              data_format);
}

Tensor avg_pool2d(const Tensor& x, const IntList& kernel_size, const IntList& stride,
                  const Padding& padding, bool ceil_mode, bool exclusive,
                  std::optional<double> divisor_override, std::string_view data_format) {
  Tensor y = pool("avg_pool2d", "avg", x, kernel_size, stride, padding, ceil_mode, exclusive, false,
                  data_format);
  if (!divisor_override) return y;
  const Shape window = per_axis("avg_pool2d", kernel_size);
  return y * (window[0] * window[1]) / *divisor_override;
}

Tensor adaptive_avg_pool2d(const Tensor& x, const IntList& output_size,
                           std::string_view data_format) {
  return pool("adaptive_avg_pool2d", "avg", x, output_size, 1, 0, false, true, true, data_format);
}

Tensor pad(const Tensor& x, const IntList& pad, std::string_view mode, double value,
           std::string_view data_format, bool pad_from_left_axis) {
  Shape pairs = pad.values();
  const int64_t count = std::ssize(pairs), rank = x.ndim();
  if (mode != "constant" || count == 2 * (rank - 2)) {
    const bool channels_last = !data_format.empty() && is_channels_last("pad", data_format);
    return pad_spatial_axes(x, pairs, mode, value, channels_last);
  }
  expect(count % 2 == 0 && count <= 2 * rank, "pad: ", Ints(pairs), " does not fit ", x);
  pairs.resize(2 * rank, 0);
  if (count < 2 * rank || !pad_from_left_axis) {
    std::ranges::reverse(pairs);
    for (int64_t axis = 0; axis < rank; ++axis) std::swap(pairs[2 * axis], pairs[2 * axis + 1]);
  }
  return call({"pad"}, {x, literal(as_tensor(value, x.dtype()))}, {{"paddings", pairs}});
}

Tensor interpolate(const Tensor& x, const IntList& size, const std::vector<double>& scale_factor,
                   std::string_view mode, bool align_corners, int64_t align_mode,
                   std::string_view data_format) {
  const int64_t count = x.ndim() - 2;
  const bool suits_rank = (mode == "linear" && count == 1) || (mode == "trilinear" && count == 3) ||
                          (mode == "nearest" && (count == 2 || count == 3)) ||
                          ((mode == "bilinear" || mode == "bicubic") && count == 2);
  expect(suits_rank, "interpolate: there is no mode '", mode, "' for ", x);
  expect(size.empty() != scale_factor.empty(), "interpolate: give either size or scale_factor");
  expect(std::ranges::all_of(scale_factor, [](double scale) { return scale > 0; }),
         "interpolate: scale_factor must be positive");
  constexpr const char* kLayouts[2][3] = {{"NCHW", "NCHW", "NCDHW"}, {"NHWC", "NHWC", "NDHWC"}};
  const bool channels_last = !data_format.empty() && is_channels_last("interpolate", data_format);
  const Tensor& out_size = size.traced();
  Shape fixed(3, -1);
  if (!out_size && !size.empty())
    std::ranges::copy(per_axis("interpolate", size, count), fixed.end() - count);
  std::vector<double> scales = scale_factor;
  if (scales.size() == 1) scales.resize(count, scales[0]);
  return call({cat(mode, "_interp")},
              {x, literal(out_size ? cast(out_size, DType::kI32) : out_size)},
              {{"data_format", kLayouts[channels_last ? 1 : 0][count - 1]},
               {"out_d", fixed[0]},
               {"out_h", fixed[1]},
               {"out_w", fixed[2]},
               {"scale", scales},
               {"interp_method", mode},
               {"align_corners", align_corners},
               {"align_mode", align_mode}});
}

Tensor pixel_shuffle(const Tensor& x, int64_t upscale_factor, std::string_view data_format) {
  return call({"pixel_shuffle"}, {x},
              {{"upscale_factor", upscale_factor}, image_layout("pixel_shuffle", data_format)});
}

Tensor grid_sample(const Tensor& x, const Tensor& grid, std::string_view mode,
                   std::string_view padding_mode, bool align_corners) {
  return call({"grid_sample"}, {x, grid},
              {{"mode", mode}, {"padding_mode", padding_mode}, {"align_corners", align_corners}});
}

}  // namespace oarlock
