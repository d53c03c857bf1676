// Finds hard_sigmoid, hard_swish, silu and gelu where a model spells them out.
#include <cmath>
#include <numbers>

#include "passes.hpp"
#include "product.hpp"

namespace oarlock::passes {
namespace {

// height * hard_sigmoid(line)
struct Ramp {
  Line line;
  double height;
};

std::optional<Ramp> ramp_of(Value value) {
  const Op op = value.producer();
  if (!op.is("tensor.hard_sigmoid") && !op.is("tensor.clamp")) return {};
  Ramp ramp{Line::of(op.operand(0)), 1};
  double slope = 1;
  double offset = 0;
  if (op.is("tensor.hard_sigmoid")) {
    slope = op.float_attr("slope");
    offset = op.float_attr("offset");
  } else {
    ramp.height = op.float_attr("max");
    if (op.float_attr("min") != 0 || !std::isfinite(ramp.height) || ramp.height <= 0) return {};
    slope = 1 / ramp.height;
  }
  ramp.line.slope *= slope;
  ramp.line.offset = ramp.line.offset * slope + offset;
  return ramp;
}

bool is_multiple(const Line& line, Value x, double slope) {
  return line.x == x && line.offset == 0 && is_close(line.slope, slope);
}

// sqrt(2 / pi) * (x + 0.044715 x^3), as a sum or as x * (1 + 0.044715 x^2).
bool is_gelu_cubic(Value value, Value x) {
  const double linear = std::sqrt(2 / std::numbers::pi);
  const double cubic = 0.044715 * linear;
  const Product outer = Product::of(value);
  const auto is_power = [&](const Product& term, size_t exponent, double coefficient) {
    return term.factors == Values(exponent, x) && is_close(term.coefficient, coefficient);
  };
  if (outer.factors.size() == 1) {
    const Op sum = outer.factors[0].producer("tensor.add");
    if (!sum || outer.coefficient == 0) return false;
    Product first = Product::of(sum.operand(0));
    Product second = Product::of(sum.operand(1));
    if (first.factors.size() > second.factors.size()) std::swap(first, second);
    return is_power(first, 1, linear / outer.coefficient) &&
           is_power(second, 3, cubic / outer.coefficient);
  }
  if (outer.factors.size() != 2 || std::ranges::count(outer.factors, x) != 1) return false;
  const Line rest = Line::of(outer.factors[outer.factors[0] == x ? 1 : 0]);
  return is_close(outer.coefficient * rest.offset, linear) && rest.slope != 0 &&
         is_power(Product::of(rest.x), 2, cubic / outer.coefficient / rest.slope);
}

// coefficient * x * gate as one activation of x, or null.
Value gated(Builder& b, Value x, Value gate, double coefficient) {
  if (gate.use_count() != 1) return {};
  if (const Op sigmoid = gate.producer("tensor.sigmoid"); sigmoid && sigmoid.operand(0) == x) {
    return scaled(b, b("tensor.silu", {x}), coefficient);
  }
  if (const std::optional<Ramp> ramp = ramp_of(gate)) {
    const Line& line = ramp->line;
    if (line.x != x || !is_close(line.slope, 1.0 / 6) || !is_close(line.offset, 0.5)) return {};
    return scaled(b, b("tensor.hard_swish", {x}), coefficient * ramp->height);
  }

  const Line step = Line::of(gate);
  const Op curve = step.x.producer();
  if (step.slope == 0 || !is_close(step.offset, step.slope)) return {};
  const bool is_exact =
      curve.is("tensor.erf") && is_multiple(Line::of(curve.operand(0)), x, 1 / std::numbers::sqrt2);
  if (!is_exact && !(curve.is("tensor.tanh") && is_gelu_cubic(curve.operand(0), x))) return {};
  return scaled(b, b("tensor.gelu", {x}, {{"approximate", !is_exact}}),
                2 * coefficient * step.slope);
}

// x / (1 + exp(-x))
Value quotient_silu(Builder& b, Op div) {
  const Line divisor = Line::of(div.operand(1));
  const Op exp = divisor.x.producer("tensor.exp");
  const bool matches = exp && divisor.slope == 1 && divisor.offset == 1 &&
                       is_multiple(Line::of(exp.operand(0)), div.operand(0), -1);
  return matches ? b("tensor.silu", {div.operand(0)}) : Value();
}

Value activation_of(Builder& b, Op op) {
  if (op.is("tensor.div") && !op.operand(1).is_constant()) return quotient_silu(b, op);
  const Product product = Product::of(op);
  const Values& factors = product.factors;
  if (factors.size() == 2) {
    const Value found = gated(b, factors[0], factors[1], product.coefficient);
    return found ? found : gated(b, factors[1], factors[0], product.coefficient);
  }
  if (factors.size() != 1 || factors[0].use_count() != 1) return {};
  const std::optional<Ramp> ramp = ramp_of(factors[0]);
  const bool is_clamp = static_cast<bool>(factors[0].producer("tensor.clamp"));
  if (!ramp || !is_close(product.coefficient * ramp->height, 1)) return {};
  // A clamp of [0, 1] is hard_sigmoid too, but only worth it if that saves a step.
  if (factors[0] == op.result() && (!is_clamp || ramp->line.x == op.operand(0))) return {};
  return b("tensor.hard_sigmoid", {ramp->line.x},
           {{"slope", ramp->line.slope}, {"offset", ramp->line.offset}});
}

}  // namespace

bool recognize_activation(Builder& b, Op op) {
  if (!op.is("tensor.mul") && !op.is("tensor.div") && !op.is("tensor.clamp")) return false;
  if (!is_float(op.result().dtype())) return false;
  const Value activation = activation_of(b, op);
  if (activation) replace(b, op, activation);
  return static_cast<bool>(activation);
}

}  // namespace oarlock::passes
