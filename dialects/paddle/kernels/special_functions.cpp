// Functions of one element that no `tensor` operator can express.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);  // std::lgamma writes a global.
}

double digamma(double x) {
  if (x <= 0) {
    return x == std::floor(x) ? NAN
                              : digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * x);
  }
  // The recurrence carries x to where the asymptotic series is exact enough.
  double sum = 0;
  while (x < 20) sum -= 1 / x++;
  const double r = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r / 240)));
}

// Newton's method. It climbs to the root from below, since erf is concave there.
double inverse_erf(double y) {
  const double size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * HUGE_VAL : NAN;
  double x = 0;
  for (int round = 0; round < 60; ++round) {
    const double gap = size < 0.5 ? size - std::erf(x) : std::erfc(x) - (1 - size);
    const double next = x + gap * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
    if (next <= x) break;
    x = next;
  }
  return std::copysign(x, y);
}

void same_shape_rule(ShapeQuery& q) {
  const Tensor x = q.operand(0);
  require(x.dtype() == DType::kF32 || x.dtype() == DType::kF64, "expected f32 or f64, got ", x);
  q.set_result(x.dtype(), x.dims());
}

template <double (*kFunction)(double)>
void run_function(Op, const Call& call) {
  const Tensor x = call.operand(0), y = call.result();
  if (x.dtype() == DType::kF32) {
    std::transform(x.data<float>(), x.data<float>() + x.count(), y.data<float>(), kFunction);
  } else {
    std::transform(x.data<double>(), x.data<double>() + x.count(), y.data<double>(), kFunction);
  }
}

}  // namespace

void add_special_functions(Operators& ops) {
  for (const char* name : {"lgamma", "gammaln"}) {
    ops.add_host(name, "x", "`log(abs(gamma(x)))`.", same_shape_rule, run_function<log_gamma>);
  }
  ops.add_host("digamma", "x", "The derivative of `lgamma`.", same_shape_rule,
               run_function<digamma>);
  ops.add_host("erfinv", "x", "The inverse of `erf`.", same_shape_rule, run_function<inverse_erf>);
}

}  // namespace oarlock::paddle
