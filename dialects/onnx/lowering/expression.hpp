// What ONNX's lowerings add to the SDK's expressions.
#pragma once

#include <limits>

#include "oarlock/sdk/expression.hpp"

namespace oarlock::onnx {

using namespace sdk;
using namespace sdk::expression;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Value scalar(DType dtype, double value) { return builder().scalar(dtype, value); }

// Makes 16-bit floats f32. A null value stays null.
inline Value widened(Value x) {
  return x && is_float(x.dtype()) && size_of(x.dtype()) == 2 ? cast(x, DType::kF32) : x;
}

}  // namespace oarlock::onnx
