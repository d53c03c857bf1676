// Functions of each element of one tensor.

#include <algorithm>
#include <limits>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

Tensor on_floats(std::string_view name, const Tensor& x) {
  return is_float(x.dtype()) ? call({name}, {x}) : call({name}, {as_float(x)});
}

// What `clip` takes for a bound that is left out.
TensorOrNumber extreme_of(DType dtype, bool is_upper) {
  if (is_float(dtype)) return (is_upper ? 1 : -1) * std::numeric_limits<double>::infinity();
  const bool is_signed = to_abi(dtype).code == OAR_INT;
  const int bits = std::clamp(to_abi(dtype).bits - (is_signed ? 1 : 0), 0, 63);
  const auto highest = static_cast<int64_t>((uint64_t{1} << bits) - 1);
  return is_upper ? highest : is_signed ? -highest - 1 : 0;
}

}  // namespace

Tensor acos(const Tensor& x) { return on_floats("acos", x); }
Tensor acosh(const Tensor& x) { return on_floats("acosh", x); }
Tensor asin(const Tensor& x) { return on_floats("asin", x); }
Tensor asinh(const Tensor& x) { return on_floats("asinh", x); }
Tensor atan(const Tensor& x) { return on_floats("atan", x); }
Tensor atanh(const Tensor& x) { return on_floats("atanh", x); }
Tensor cos(const Tensor& x) { return on_floats("cos", x); }
Tensor cosh(const Tensor& x) { return on_floats("cosh", x); }
Tensor erf(const Tensor& x) { return on_floats("erf", x); }
Tensor exp(const Tensor& x) { return on_floats("exp", x); }
Tensor expm1(const Tensor& x) { return on_floats("expm1", x); }
Tensor log(const Tensor& x) { return on_floats("log", x); }
Tensor log10(const Tensor& x) { return on_floats("log10", x); }
Tensor log1p(const Tensor& x) { return on_floats("log1p", x); }
Tensor log2(const Tensor& x) { return on_floats("log2", x); }
Tensor reciprocal(const Tensor& x) { return on_floats("reciprocal", x); }
Tensor rsqrt(const Tensor& x) { return on_floats("rsqrt", x); }
Tensor sin(const Tensor& x) { return on_floats("sin", x); }
Tensor sinh(const Tensor& x) { return on_floats("sinh", x); }
Tensor sqrt(const Tensor& x) { return on_floats("sqrt", x); }
Tensor tan(const Tensor& x) { return on_floats("tan", x); }
Tensor tanh(const Tensor& x) { return on_floats("tanh", x); }
Tensor sigmoid(const Tensor& x) { return on_floats("sigmoid", x); }

Tensor abs(const Tensor& x) { return call({"abs"}, {x}); }
Tensor ceil(const Tensor& x) { return call({"ceil"}, {x}); }
Tensor floor(const Tensor& x) { return call({"floor"}, {x}); }
Tensor sign(const Tensor& x) { return call({"sign"}, {x}); }
Tensor square(const Tensor& x) { return call({"square"}, {x}); }
Tensor relu(const Tensor& x) { return call({"relu"}, {x}); }
Tensor relu6(const Tensor& x) { return call({"relu6"}, {x}); }
Tensor silu(const Tensor& x) { return call({"silu"}, {x}); }
Tensor mish(const Tensor& x) { return call({"mish"}, {x}); }
Tensor softsign(const Tensor& x) { return call({"softsign"}, {x}); }
Tensor hardswish(const Tensor& x) { return call({"hardswish"}, {x}); }
Tensor log_sigmoid(const Tensor& x) { return call({"logsigmoid"}, {x}); }
Tensor trunc(const Tensor& input) { return call({"trunc"}, {input}); }
Tensor clone(const Tensor& x) { return call({"assign"}, {x}); }
Tensor neg(const Tensor& x) {
  return multiply(x, x.dtype() == DType::kBool ? TensorOrNumber(true) : -1);
}

Tensor isfinite(const Tensor& x) { return call({"isfinite", kNoGradient}, {x}); }
Tensor isinf(const Tensor& x) { return call({"isinf", kNoGradient}, {x}); }
Tensor isnan(const Tensor& x) { return call({"isnan", kNoGradient}, {x}); }
Tensor logical_not(const Tensor& x) { return call({"logical_not", kNoGradient}, {x}); }
Tensor bitwise_not(const Tensor& x) { return call({"bitwise_not", kNoGradient}, {x}); }

Tensor round(const Tensor& x, int64_t decimals) {
  return call({"round"}, {x}, {{"decimals", decimals}});
}

Tensor cast(const Tensor& x, DType dtype) {
  return x && x.dtype() == dtype ? x : call({"cast"}, {x}, {{"dtype", dtype}});
}

Tensor scale(const Tensor& x, const TensorOrNumber& scale, double bias, bool bias_after_scale) {
  const DType dtype = x.dtype() == DType::kF64 || !is_float(x.dtype()) ? DType::kF64 : DType::kF32;
  return call({"scale"}, {x, literal(as_tensor(scale, dtype).detach())},
              {{"bias", bias}, {"bias_after_scale", bias_after_scale}});
}

Tensor clip(const Tensor& x, const TensorOrNumber& min, const TensorOrNumber& max) {
  expect(!min.is_number() || !max.is_number() || min.real() <= max.real(), "clip: min is ",
         min.real(), ", above max, which is ", max.real());
  const Tensor input = is_float(min.dtype()) || is_float(max.dtype()) ? as_float(x) : x;
  const auto bound = [&](const TensorOrNumber& given, bool is_upper) {
    return as_tensor(given ? given : extreme_of(input.dtype(), is_upper), input.dtype()).detach();
  };
  return call({"clip"}, {input, literal(bound(min, false)), literal(bound(max, true))});
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  return call({"leaky_relu"}, {x}, {{"negative_slope", negative_slope}});
}

Tensor prelu(const Tensor& x, const Tensor& weight, std::string_view data_format) {
  const char* layout = is_channels_last("prelu", data_format) ? "NHWC" : "NCHW";
  return call({"prelu"}, {x, api::weight(weight)},
              {{"data_format", layout}, {"mode", weight.size() == 1 ? "all" : "channel"}});
}

Tensor elu(const Tensor& x, double alpha) { return call({"elu"}, {x}, {{"alpha", alpha}}); }
Tensor celu(const Tensor& x, double alpha) { return call({"celu"}, {x}, {{"alpha", alpha}}); }

Tensor selu(const Tensor& x, double scale, double alpha) {
  return call({"selu"}, {x}, {{"scale", scale}, {"alpha", alpha}});
}

Tensor gelu(const Tensor& x, bool approximate) {
  return call({"gelu"}, {x}, {{"approximate", approximate}});
}

Tensor softplus(const Tensor& x, double beta, double threshold) {
  return call({"softplus"}, {x}, {{"beta", beta}, {"threshold", threshold}});
}

Tensor hardsigmoid(const Tensor& x, double slope, double offset) {
  return call({"hardsigmoid"}, {x}, {{"slope", slope}, {"offset", offset}});
}

Tensor hardtanh(const Tensor& x, double min, double max) {
  return call({"hardtanh"}, {x}, {{"t_min", min}, {"t_max", max}});
}

}  // namespace oarlock
