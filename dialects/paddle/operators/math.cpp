// Functions of one element.

#include <cmath>
#include <limits>
#include <numbers>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

void add_function(Operators& ops, std::string_view name, std::string_view doc,
                  Value (*function)(Value)) {
  ops.add(name, "x", doc, [function](Op op) { return function(as_float(op.operand(0))); });
}

Value square_root(Value x) { return apply("sqrt", x); }

// Past this, x * x + 1 is x * x in every dtype, and may overflow.
constexpr double kHuge = 0x1p28;

Value log_of_twice(Value x) { return apply("log", x) + std::numbers::ln2; }

Value inverse_sinh(Value x) {
  const Value size = apply("abs", x);
  const Value near = apply("log1p", size + x * x / (square_root(x * x + 1) + 1));
  return apply("sign", x) * select(less(size, kHuge), near, log_of_twice(size));
}

Value inverse_cosh(Value x) {
  const Value near = apply("log1p", x - 1 + square_root(x - 1) * square_root(x + 1));
  return select(less(x, kHuge), near, log_of_twice(x));
}

Value round_to_decimals(Op op) {
  const Value x = op.operand(0);
  const int64_t decimals = op.int_attr("decimals");
  if (!is_float(x.dtype()) && decimals >= 0) return x;
  const auto whole = [&](Value value) {
    return op.bool_attr("ties_away") ? round_ties_away(value) : apply("round", value);
  };
  if (decimals == 0) return whole(x);
  const double unit = std::pow(10, std::abs(static_cast<double>(decimals)));
  const Value real = is_float(x.dtype()) ? x : cast(x, DType::kF64);
  return cast(decimals > 0 ? whole(real * unit) / unit : whole(real / unit) * unit, x.dtype());
}

Value scale(Op op) {
  const Value x = op.operand(0);
  const double bias = op.float_attr("bias");
  const auto shifted = [&](Value value) { return bias == 0 ? value : value + bias; };
  const auto scaled = [&](Value value) {
    if (known_number(op.operand(1)) == 1.0) return value;
    return value * scalar_of(op.operand(1), x.dtype());
  };
  return op.bool_attr("bias_after_scale") ? shifted(scaled(x)) : scaled(shifted(x));
}

Value clip(Op op) {
  const Value x = op.operand(0);
  const std::optional<double> low = known_number(op.operand(1)), high = known_number(op.operand(2));
  if (low && high) {
    require(*low <= *high, "min is ", *low, ", which is above max, ", *high);
    if (is_float(x.dtype())) return emit("clamp", {x}, {{"min", *low}, {"max", *high}});
  }
  return clamp(x, scalar_of(op.operand(1), x.dtype()), scalar_of(op.operand(2), x.dtype()));
}

Value to_power(Op op) {
  const Value x = op.operand(0);
  const double exponent = op.float_attr("y");
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  return power(x, exponent);
}

}  // namespace

void add_math(Operators& ops) {
  for (const char* name : {"exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "asin",
                           "acos", "atan", "tanh", "erf"}) {
    ops.add(name, "x", "As in C.", [name](Op op) { return apply(name, as_float(op.operand(0))); });
  }
  for (const char* name : {"floor", "ceil", "trunc"}) {
    ops.add(name, "x", "As in C.", [name](Op op) {
      const Value x = op.operand(0);
      return is_float(x.dtype()) ? apply(name, x) : x;
    });
  }
  ops.add("abs", "x", "The magnitude.", [](Op op) { return apply("abs", op.operand(0)); });
  ops.add("sign", "x", "-1, 0 or 1.", [](Op op) { return apply("sign", op.operand(0)); });
  ops.add("square", "x", "`x * x`.", [](Op op) { return op.operand(0) * op.operand(0); });
  add_function(ops, "rint", "Rounds ties to even.", [](Value x) { return apply("round", x); });
  add_function(ops, "rsqrt", "`1 / sqrt(x)`.", [](Value x) { return 1 / square_root(x); });
  add_function(ops, "reciprocal", "`1 / x`.", [](Value x) { return 1 / x; });
  add_function(ops, "log2", "As in C.",
               [](Value x) { return apply("log", x) / std::numbers::ln2; });
  add_function(ops, "log10", "As in C.",
               [](Value x) { return apply("log", x) / std::numbers::ln10; });
  add_function(ops, "sinh", "As in C.",
               [](Value x) { return (apply("expm1", x) - apply("expm1", -x)) * 0.5; });
  add_function(ops, "cosh", "As in C.",
               [](Value x) { return (apply("exp", x) + apply("exp", -x)) * 0.5; });
  add_function(ops, "asinh", "As in C.", inverse_sinh);
  add_function(ops, "acosh", "As in C.", inverse_cosh);
  add_function(ops, "atanh", "As in C.",
               [](Value x) { return (apply("log1p", x) - apply("log1p", -x)) * 0.5; });
  ops.add("round", "x; decimals: int = 0, ties_away: bool = false",
          "Ties go to even, or away from zero as in Paddle 2.", round_to_decimals);

  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  add_function(ops, "isnan", "As in C.", is_nan);
  add_function(ops, "isinf", "As in C.",
               [](Value x) { return equals(apply("abs", x), kInfinity); });
  add_function(ops, "isfinite", "As in C.",
               [](Value x) { return less(apply("abs", x), kInfinity); });

  ops.add("pow", "x; y: float = 1", "`x` to a fixed power.", to_power);
  ops.add("scale", "x, scale; bias: float = 0, bias_after_scale: bool = true",
          "`scale * x + bias`, or `scale * (x + bias)`.", scale);
  ops.add("increment", "x; value: float = 1", "`x + value`.",
          [](Op op) { return op.operand(0) + op.float_attr("value"); });
  ops.add("clip", "x, min, max", "Clamps.", clip);
  ops.add("cast", "x; dtype: string", "Converts elements.",
          [](Op op) { return cast(op.operand(0), dtype_attr(op, DType::kNone)); });
}

}  // namespace oarlock::paddle
