// Resizing and sampling images.
#include <algorithm>
#include <cmath>
#include "lowering/interpolation.hpp"
#include "lowering/regions.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// Whether an element of a vector is certain to be the size of that axis of x.
bool is_size_of(Value vector, int64_t index, Value x, int64_t axis, int steps_left = 16) {
  if (steps_left-- == 0) return false;
  const Ints known = vector.known();
  if (index < std::ssize(known) && known[index] == x.dim(axis) && known[index] >= 0) return true;
  const Op op = vector.producer();
  if (op.is("tensor.shape")) return op.operand(0) == x && index == axis;
  if (!op || !op.operand(0) || op.operand(0).rank() > 1) return false;
  if (op.is("tensor.unsqueeze") || (op.is("tensor.cast") && size_of(vector.dtype()) >= 4)) {
    return is_size_of(op.operand(0), index, x, axis, steps_left);
  }
  if (op.is("tensor.gather") || op.is("tensor.slice")) {
    const auto first = known_ints(op.operand(1));
    if (!first || first->size() != 1 || (*first)[0] < 0) return false;
    if (op.is("tensor.slice") && known_ints(op.operand(3)) != Dims{1}) return false;
    return (*first)[0] <= INT32_MAX &&
           is_size_of(op.operand(0), (*first)[0] + index, x, axis, steps_left);
  }
  for (size_t i = 0; op.is("tensor.concat") && i < op.operands().size(); ++i) {
    const int64_t length = op.operand(i).dim(0);
    if (length == kUnknownDim) return false;
    if (index < length) return is_size_of(op.operand(i), index, x, axis, steps_left);
    index -= length;
  }
  return false;
}

class Resize {
 public:
  explicit Resize(Node node) : node_(node), x_(node[0]) {
    const bool is_legacy = node.op_type() == "Upsample" || node.opset() < 11;
    const auto given = [](Value v) { return v && element_count(v.dims()) != 0 ? v : Value(); };
    scales_ =
        node.attr("scales") ? floats(node.floats_attr("scales")) : given(node[is_legacy ? 1 : 2]);
    sizes_ = given(node[3]);
    require(!scales_ != !sizes_, "needs either scales or sizes");
    how_ = {node.string_attr("mode"), "asymmetric", "legacy"};
    if (!is_legacy) {
      how_ = {how_.mode,
              node.string_attr("coordinate_transformation_mode"),
              node.string_attr("nearest_mode"),
              node.bool_attr("antialias") && how_.mode != "nearest",
              node.bool_attr("exclude_outside"),
              node.float_attr("cubic_coeff_a"),
              node.float_attr("extrapolation_value")};
      keeps_aspect_ = sizes_ && node.string_attr("keep_aspect_ratio_policy") != "stretch";
    }
    crops_ = how_.coordinates == "tf_crop_and_resize";
    if (crops_ && !(given(node[1]) && sizes_)) unsupported("cropping needs roi and sizes");
    axes_ = node.attr("axes") ? Dims(node.ints_attr("axes")) : sequence(0, rank_of(x_));
    for (int64_t& axis : axes_) axis = axis_in(axis, rank_of(x_));
    require(length_of(sizes_ ? sizes_ : scales_, "scales or sizes") == std::ssize(axes_),
            "needs a scale or a size for each of ", axes_.size(), " axes");
    if (const Variable known = scales_.constant()) {
      for (int64_t i = 0; i < std::ssize(axes_); ++i) {
        known_scales_.push_back(known.tensor().element<double>(i));
        require(known_scales_.back() > 0, "a scale must be positive");
      }
    }
  }

  Value lower() const {
    const std::optional<Attrs> attrs = kernel_attrs();
    if (!attrs) return axis_by_axis();
    const auto spatial = [&](Value all) { return slice(all, 0, spatial_start(), INT64_MAX); };
    const auto by_kernel = [&] {
      const Value size = sizes_ ? spatial(sizes_) : Value();
      return Values{channels_first(emit("resize", {channels_last(x_), size}, *attrs))};
    };
    // `tensor.resize` has its own idea of where a single cell lies between the pixels' centres.
    const bool agrees_on_single_cell =
        !how_.coordinates.ends_with("half_pixel") ||
        (how_.coordinates == "pytorch_half_pixel" && how_.mode != "cubic");
    if (agrees_on_single_cell || all_scales([](double scale) { return scale >= 2; })) {
      return by_kernel()[0];
    }
    Value all_longer = scalar(DType::kBool, 1);
    for (int64_t i = spatial_start(); i < std::ssize(axes_); ++i) {
      all_longer = all_longer & less(1, resized(i).length);
    }
    return branch(all_longer, by_kernel, [&] { return Values{axis_by_axis()}; })[0];
  }

 private:
  static Value floats(Floats values) {
    return builder().constant(Variable::copy_of(DType::kF64, {std::ssize(values)}, values.data()));
  }

  int64_t spatial_start() const { return std::ssize(axes_) - (rank_of(x_) - 2); }

  bool all_scales(bool (*holds)(double)) const {
    return !known_scales_.empty() &&
           std::all_of(known_scales_.begin() + spatial_start(), known_scales_.end(), holds);
  }

  bool leaves_alone(int64_t index) const {
    if (crops_ || keeps_aspect_ || how_.coordinates == "tf_half_pixel_for_nn") return false;
    if (sizes_) return is_size_of(sizes_, index, x_, axes_[index]);
    return !known_scales_.empty() && known_scales_[index] == 1;
  }

  // The attributes of `tensor.resize`, if that means the same.
  std::optional<Attrs> kernel_attrs() const {
    const int64_t rank = rank_of(x_);
    const bool on_image = axes_ == sequence(2, rank) || (rank > 2 && axes_ == sequence(0, rank) &&
                                                         leaves_alone(0) && leaves_alone(1));
    if (rank < 3 || rank > 5 || !on_image || !is_float(x_.dtype()) || keeps_aspect_ ||
        how_.antialias || (scales_ && known_scales_.empty())) {
      return std::nullopt;
    }
    std::string_view coordinates = how_.coordinates;
    if (coordinates == "pytorch_half_pixel") coordinates = "half_pixel";
    if (how_.mode == "nearest") {
      // Its f32 coordinates are exact for these scales, which then only repeat pixels.
      const bool repeats = all_scales([](double scale) {
        int exponent = 0;
        return std::frexp(scale, &exponent) == 0.5 && exponent > 0;
      });
      const bool floors = how_.rounding == "floor" || how_.rounding == "legacy";
      const bool is_plain = coordinates == "asymmetric"
                                ? floors
                                : coordinates == "half_pixel" && how_.rounding.starts_with("round");
      if (!repeats || !is_plain) return std::nullopt;
      coordinates = "asymmetric";
    } else if (how_.mode == "cubic" && (how_.cubic_coefficient != -0.75 || how_.exclude_outside)) {
      return std::nullopt;
    }
    if (coordinates != "asymmetric" && coordinates != "half_pixel" &&
        coordinates != "align_corners") {
      return std::nullopt;
    }
    const Floats scales = scales_ ? Floats(known_scales_).last(rank - 2) : Floats();
    return Attrs{{"kind", how_.mode}, {"coordinates", coordinates}, {"scales", scales}};
  }

  ResizedAxis resized(int64_t index) const {
    const auto real = [](Value x) { return cast(x, DType::kF64); };
    const Value input = size(x_, axes_[index]), one = scalar(DType::kF64, 1);
    ResizedAxis axis{axes_[index]};
    if (scales_) {
      const Value scale = cast(gather(scales_, index), DType::kF32);
      axis = {axis.axis, cast(cast(input, DType::kF32) * scale, DType::kI64), real(scale), one};
    } else if (keeps_aspect_) {
      const bool fits = node_.string_attr("keep_aspect_ratio_policy") == "not_larger";
      const Value ratios = real(sizes_) / real(gather(shape_of(x_), ints(axes_)));
      const Value scale = reduce(ratios, fits ? "min" : "max", {0});
      axis = {axis.axis, cast(scale * real(input) + 0.5, DType::kI64), scale, one};
    } else {
      axis = {axis.axis, gather(sizes_, index), real(gather(sizes_, index)), real(input)};
    }
    if (crops_) {
      axis.crop_start = real(gather(node_[1], index));
      axis.crop_end = real(gather(node_[1], index + std::ssize(axes_)));
    }
    return axis;
  }

  Value axis_by_axis() const {
    const bool rounds = how_.mode != "nearest" && !is_float(x_.dtype());
    Value y = rounds ? cast(x_, DType::kF64) : widened(x_);
    for (int64_t i = std::ssize(axes_) - 1; i >= 0; --i) {
      if (!leaves_alone(i)) y = interpolate(y, how_, resized(i));
    }
    return cast(rounds ? apply("round", y) : y, x_.dtype());
  }

  Node node_;
  Value x_, scales_, sizes_;
  std::vector<double> known_scales_;
  Dims axes_;
  Interpolation how_;
  bool keeps_aspect_ = false;
  bool crops_ = false;
};

Value grid_sample(Node node) {
  const std::string_view mode = node.string_attr("mode");
  if (mode.ends_with("cubic")) unsupported("the cubic mode is not supported");
  return channels_first(emit("grid_sample",
                             {channels_last(node[0]), cast(node[1], node[0].dtype())},
                             {{"kind", mode == "nearest" ? "nearest" : "linear"},
                              {"padding", node.attr("padding_mode")},
                              {"align_corners", node.bool_attr("align_corners")}}));
}

Value affine_grid(Node node) {
  const Value theta = widened(node[0]);
  const int64_t axes = length_of(node[1], "size") - 2;
  require(axes == 2 || axes == 3, "size must have 4 or 5 entries");
  Value grid = unsqueeze(gather(theta, axes, 2), sequence(1, axes + 1));
  // The columns of theta go from the fastest axis to the slowest.
  for (int64_t column = 0; column < axes; ++column) {
    const Value count = gather(node[1], axes + 1 - column), length = cast(count, theta.dtype());
    const Value cell = cast(iota(count), theta.dtype());
    const Value place = node.bool_attr("align_corners") ? 2 * cell / maximum(length - 1, 1) - 1
                                                        : (2 * cell + 1) / length - 1;
    grid = grid + with_trailing_axes(place, column + 1) *
                      unsqueeze(gather(theta, column, 2), sequence(1, axes + 1));
  }
  return cast(grid, node[0].dtype());
}

}  // namespace

void add_resampling(Operators& ops) {
  const auto resize = [](Node node) { return Resize(node).lower(); };
  ops.add("Upsample", "X, scales?; mode: nearest|linear = nearest, scales?: floats", resize);
  ops.add("Resize",
          "X, roi?, scales?, sizes?; antialias: int = 0, axes?: ints, "
          "coordinate_transformation_mode: half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
          "align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize = half_pixel, "
          "cubic_coeff_a: float = -0.75, exclude_outside: int = 0, extrapolation_value: float = 0, "
          "keep_aspect_ratio_policy: stretch|not_larger|not_smaller = stretch, "
          "mode: nearest|linear|cubic = nearest, "
          "nearest_mode: round_prefer_floor|round_prefer_ceil|floor|ceil = round_prefer_floor",
          resize);
  ops.add("GridSample",
          "X, grid; align_corners: int = 0, mode: linear|bilinear|nearest|cubic|bicubic = linear, "
          "padding_mode: zeros|border|reflection = zeros",
          grid_sample);
  ops.add("AffineGrid", "theta, size; align_corners: int = 0", affine_grid);
}

}  // namespace oarlock::onnx
