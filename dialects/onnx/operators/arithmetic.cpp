// Elementwise arithmetic, comparisons and casts.
#include <cmath>
#include <numbers>
#include "lowering/formulas.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Value power(Node node) {
  const Value base = node[0], exponent = node[1];
  DType dtype = base.dtype();
  if (dtype != exponent.dtype()) {
    const bool is_whole = is_integer(dtype) && is_integer(exponent.dtype());
    dtype = is_whole ? DType::kI64 : dtype == DType::kF32 ? dtype : DType::kF64;
  }
  return cast(binary("pow", cast(base, dtype), cast(exponent, dtype)), base.dtype());
}

// Null unless x is that reduction and keeps its dimensions.
Op reduction_behind(Value x, std::string_view kind) {
  const Op op = x.producer("tensor.reduce");
  return op && op.string_attr("kind") == kind && op.bool_attr("keep_dims") ? op : Op();
}

// A log-softmax that is spelled out gets the precision of the operator.
Value logarithm(Node node) {
  const Op sum = reduction_behind(node[0], "sum");
  const Op powers = sum ? sum.operand(0).producer("tensor.exp") : Op();
  const Op shift = powers ? powers.operand(0).producer("tensor.sub") : Op();
  const Op peak = shift ? reduction_behind(shift.operand(1), "max") : Op();
  if (peak && peak.operand(0) == shift.operand(0) && peak.attr("axes") == sum.attr("axes")) {
    return log_of_total(shift.result(), sum.ints_attr("axes"));
  }
  return apply("log", node[0]);
}

Value modulo(Node node) {
  const Value a = node[0], b = node[1];
  if (!node.bool_attr("fmod")) return a % b;
  if (is_integer(a.dtype())) return a - a / b * b;
  const Value magnitude = apply("abs", a) % apply("abs", b);
  return select(less(a, 0), -magnitude, magnitude);
}

// Multiplies or divides by powers of two. The highest one may not fit, so it takes two steps.
Value bit_shift(Node node) {
  const Value x = node[0];
  const DType dtype = x.dtype();
  require(is_integer(dtype), "expected integers, got ", x.type());
  const auto bits = static_cast<int64_t>(8 * size_of(dtype));
  const Value in_range = less_equal(0, node[1]) & less(node[1], bits);
  const Value count = select(in_range, node[1], 0);
  const Value first = binary("pow", 2, count / 2), second = binary("pow", 2, count - count / 2);
  if (node.string_attr("direction") == "LEFT") return select(in_range, x * first * second, 0);
  const Value shifted = binary("floor_div", binary("floor_div", x, first), second);
  return select(in_range, shifted, 0 - cast(less(x, 0), dtype));
}

Value combine_all(Node node, std::string_view name) {
  require(!node.operands().empty(), "has no operands");
  Value result = node[0];
  for (const Value next : node.operands().subspan(1)) result = binary(name, result, next);
  return result;
}

Value clip(Node node) {
  Value x = node[0];
  const auto number = [&](const char* name, size_t index,
                          double fallback) -> std::optional<double> {
    if (node.attr(name)) return node.float_attr(name);
    if (!node[index]) return fallback;
    const Variable bound = node[index].constant();
    if (!bound || bound.tensor().count() != 1 || !is_float(x.dtype())) return std::nullopt;
    const auto value = bound.tensor().element<double>(0);
    return std::isnan(value) ? std::nullopt : std::optional(value);
  };
  const auto low = number("min", 1, -kInfinity), high = number("max", 2, kInfinity);
  if (low && high) return emit("clamp", {x}, {{"min", *low}, {"max", *high}});
  if (node[1]) x = maximum(x, as_scalar(node[1]));
  return node[2] ? minimum(x, as_scalar(node[2])) : x;
}

Value is_infinite(Node node) {
  const auto matches = [&](const char* flag, double infinity) {
    return equals(node[0], infinity) & scalar(DType::kBool, node.bool_attr(flag));
  };
  return matches("detect_negative", -kInfinity) | matches("detect_positive", kInfinity);
}

// In f64, these neither overflow early nor lose a narrower type's digits.
template <Value (*kFormula)(Value)>
Value in_doubles(Node node) {
  require(is_float(node[0].dtype()), "expected floats, got ", node[0].type());
  return cast(kFormula(cast(node[0], DType::kF64)), node[0].dtype());
}

Value hyperbolic_sine(Value x) { return (apply("expm1", x) - apply("expm1", -x)) / 2; }
Value hyperbolic_cosine(Value x) { return (apply("exp", x) + apply("exp", -x)) / 2; }
Value area_tangent(Value x) { return (apply("log1p", x) - apply("log1p", -x)) / 2; }

Value area_cosine(Value x) {
  return 2 * apply("log", apply("sqrt", (x + 1) / 2) + apply("sqrt", (x - 1) / 2));
}

Value area_sine(Value x) {
  const Value a = apply("abs", x);
  const Value moderate = apply("log1p", a + a * a / (1 + apply("sqrt", 1 + a * a)));
  return apply("sign", x) * select(less(a, 1e9), moderate, apply("log", a) + std::numbers::ln2);
}

}  // namespace

void add_arithmetic(Operators& ops) {
  using Alias = const char* const[2];
  static constexpr Alias kUnary[] = {
      {"Abs", "abs"},     {"Acos", "acos"},   {"Asin", "asin"},     {"Atan", "atan"},
      {"Ceil", "ceil"},   {"Cos", "cos"},     {"Exp", "exp"},       {"Expm1", "expm1"},
      {"Floor", "floor"}, {"Log1p", "log1p"}, {"Neg", "neg"},       {"Not", "not"},
      {"Round", "round"}, {"Sign", "sign"},   {"Sin", "sin"},       {"Sqrt", "sqrt"},
      {"Tan", "tan"},     {"Erf", "erf"},     {"BitwiseNot", "not"}};
  static constexpr Alias kBinary[] = {{"Add", "add"},
                                      {"Sub", "sub"},
                                      {"Mul", "mul"},
                                      {"Div", "div"},
                                      {"And", "and"},
                                      {"Or", "or"},
                                      {"Xor", "xor"},
                                      {"Equal", "equal"},
                                      {"BitwiseAnd", "and"},
                                      {"BitwiseOr", "or"},
                                      {"BitwiseXor", "xor"},
                                      {"Less", "less"},
                                      {"LessOrEqual", "less_equal"}};
  for (const auto& [name, tensor_name] : kUnary) ops.add_alias(name, "X", tensor_name);
  for (const auto& [name, tensor_name] : kBinary) ops.add_alias(name, "A, B", tensor_name);
  ops.add_alias("Where", "condition, X, Y", "select");
  ops.add("Greater", "A, B", [](Node node) { return less(node[1], node[0]); });
  ops.add("GreaterOrEqual", "A, B", [](Node node) { return less_equal(node[1], node[0]); });
  ops.add("Reciprocal", "X", [](Node node) { return 1 / node[0]; });
  ops.add("Log", "X", logarithm);
  ops.add("Pow", "X, Y", power);
  ops.add("Mod", "A, B; fmod: int = 0", modulo);
  ops.add("BitShift", "X, Y; direction: LEFT|RIGHT", bit_shift);
  ops.add("Sum", "data*", [](Node node) { return combine_all(node, "add"); });
  ops.add("Min", "data*", [](Node node) { return combine_all(node, "min"); });
  ops.add("Max", "data*", [](Node node) { return combine_all(node, "max"); });
  ops.add("Mean", "data*",
          [](Node node) { return combine_all(node, "add") / node.operands().size(); });
  ops.add("Clip", "input, min?, max?; min?: float, max?: float", clip);
  ops.add("IsNaN", "X", [](Node node) { return apply("not", equals(node[0], node[0])); });
  ops.add("IsInf", "X; detect_negative: int = 1, detect_positive: int = 1", is_infinite);
  ops.add("Sinh", "X", in_doubles<hyperbolic_sine>);
  ops.add("Cosh", "X", in_doubles<hyperbolic_cosine>);
  ops.add("Asinh", "X", in_doubles<area_sine>);
  ops.add("Acosh", "X", in_doubles<area_cosine>);
  ops.add("Atanh", "X", in_doubles<area_tangent>);
  // `saturate` and `round_mode` concern only 8-bit floats.
  ops.add("Cast", "input; to: int, saturate?: int, round_mode?: string",
          [](Node node) { return cast(node[0], node.dtype_attr("to")); });
  ops.add("CastLike", "input, target_type; saturate?: int, round_mode?: string",
          [](Node node) { return cast(node[0], node[1].dtype()); });
}

}  // namespace oarlock::onnx
