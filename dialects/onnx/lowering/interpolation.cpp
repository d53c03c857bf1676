#include "lowering/interpolation.hpp"

namespace oarlock::onnx {
namespace {

Value real(Value x) { return cast(x, DType::kF64); }

// Where in the input each cell of the result lies.
Value source_of(std::string_view coordinates, Value input, const ResizedAxis& resized) {
  const Value cell = real(iota(resized.length)), output = real(resized.length);
  const auto unscaled = [&](Value x) {
    return x * resized.scale_denominator / resized.scale_numerator;
  };
  const Value gaps = maximum(output - 1, 1), centred = unscaled(cell + 0.5) - 0.5;
  if (coordinates == "asymmetric") return unscaled(cell);
  if (coordinates == "align_corners") return cell * (input - 1) / gaps;
  if (coordinates == "tf_half_pixel_for_nn") return unscaled(cell + 0.5);
  if (coordinates == "pytorch_half_pixel") return select(less(1, output), centred, 0);
  if (coordinates == "half_pixel_symmetric") return centred + (input - unscaled(output)) / 2;
  if (coordinates == "half_pixel") return centred;
  const Value extent = (resized.crop_end - resized.crop_start) * (input - 1);
  return resized.crop_start * (input - 1) + select(less(1, output), cell, 0.5) * extent / gaps;
}

Value nearest_cell(std::string_view rounding, Value source, Value scale) {
  if (rounding == "round_prefer_floor") return apply("ceil", source - 0.5);
  if (rounding == "round_prefer_ceil") return apply("floor", source + 0.5);
  if (rounding != "legacy") return apply(rounding, source);
  return select(less(scale, 1), apply("ceil", source), apply("floor", source));
}

Value cubic_weights(Value d, double a) {
  const Value near = ((a + 2) * d - (a + 3)) * d * d + 1, far = (((d - 5) * d + 8) * d - 4) * a;
  return select(less_equal(d, 1), near, select(less(d, 2), far, 0));
}

}  // namespace

Value interpolate(Value x, const Interpolation& how, const ResizedAxis& resized) {
  const int64_t axis = resized.axis, later_axes = rank_of(x) - 1 - axis;
  const Value input = real(size(x, axis)), last = input - 1;
  const Value source = source_of(how.coordinates, input, resized);
  const Value scale = resized.scale_numerator / resized.scale_denominator;
  const auto take = [&](Value cells) {
    return gather(x, cast(clamp(cells, 0, last), DType::kI64), axis);
  };
  const auto is_outside = [&](Value cells) { return less(cells, 0) | less(last, cells); };

  Value y;
  if (how.mode == "nearest") {
    y = take(nearest_cell(how.rounding, source, scale));
  } else {
    const bool is_cubic = how.mode == "cubic";
    const Value stretch = how.antialias ? minimum(scale, 1) : scalar(DType::kF64, 1);
    const int64_t radius = is_cubic ? 2 : 1;
    const Value reach = how.antialias ? cast(apply("ceil", radius / stretch), DType::kI64)
                                      : Term(radius).value(DType::kI64);
    const Value centre = unsqueeze(source, {1});
    const Value cells = apply("floor", centre) + real(iota(2 * reach) - (reach - 1));
    const Value distance = apply("abs", cells - centre) * stretch;
    Value weights =
        is_cubic ? cubic_weights(distance, how.cubic_coefficient) : maximum(1 - distance, 0);
    if (how.exclude_outside) weights = select(is_outside(cells), 0, weights);
    weights = with_trailing_axes(cast(weights / reduce(weights, "sum", {1}, true), x.dtype()),
                                 later_axes);
    // A cell without weight must not spread an infinity.
    y = reduce(select(equals(weights, 0), 0, take(cells) * weights), "sum", {axis + 1});
  }
  if (how.coordinates != "tf_crop_and_resize") return y;
  return select(with_trailing_axes(is_outside(source), later_axes), how.extrapolation, y);
}

}  // namespace oarlock::onnx
