// Every mode of Resize along one axis, as a weighted sum of gathered cells.
#pragma once

#include "lowering/arrange.hpp"

namespace oarlock::onnx {

struct Interpolation {
  std::string_view mode, coordinates;
  // ONNX's `nearest_mode`, or "legacy": down when enlarging and up when shrinking.
  std::string_view rounding;
  bool antialias = false;
  bool exclude_outside = false;
  double cubic_coefficient = -0.75;
  double extrapolation = 0;
};

struct ResizedAxis {
  int64_t axis;
  Value length;  // Of the result.
  // f64 scalars. The scale is a fraction, so that whole coordinates come out exactly.
  Value scale_numerator, scale_denominator;
  Value crop_start, crop_end;
};

Value interpolate(Value x, const Interpolation& how, const ResizedAxis& resized);

}  // namespace oarlock::onnx
