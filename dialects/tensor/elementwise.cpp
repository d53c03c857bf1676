// Arithmetic, comparisons, logic and conversion.
#include <algorithm>
#include <numbers>

#include "checks.hpp"
#include "gradients/rules.hpp"
#include "known_elements.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

constexpr uint32_t kMap = kPure | kElementwise;
constexpr uint32_t kSymmetric = kMap | kCommutative;

// Gives kUnknownElement where it cannot tell.
using Fold = int64_t (*)(int64_t a, int64_t b);

int64_t fold_add(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? kUnknownElement : a;
}
int64_t fold_sub(int64_t a, int64_t b) {
  return __builtin_sub_overflow(a, b, &a) ? kUnknownElement : a;
}
int64_t fold_mul(int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? kUnknownElement : a;
}
int64_t fold_min(int64_t a, int64_t b) { return std::min(a, b); }
int64_t fold_max(int64_t a, int64_t b) { return std::max(a, b); }
// Shapes are not negative, and there the kinds of division agree.
int64_t fold_div(int64_t a, int64_t b) { return a >= 0 && b > 0 ? a / b : kUnknownElement; }
int64_t fold_mod(int64_t a, int64_t b) { return a >= 0 && b > 0 ? a % b : kUnknownElement; }

template <Accepts kAccepts, Fold kFold>
void arithmetic_rule(ShapeQuery& q) {
  like_broadcast_operands<kAccepts>(q);
  const auto a = known_elements(q, 0);
  const auto b = known_elements(q, 1);
  if (!a || !b) return;
  Dims elements;
  for (size_t i = 0; i < std::max(a->size(), b->size()); ++i) {
    const int64_t left = (*a)[i % a->size()];
    const int64_t right = (*b)[i % b->size()];
    const bool known = left != kUnknownElement && right != kUnknownElement;
    elements.push_back(known ? kFold(left, right) : kUnknownElement);
  }
  set_known_elements(q, q.operand(0).dtype(),
                     broadcast_dims(q.operand(0).dims(), q.operand(1).dims()), elements);
}

void comparison_rule(ShapeQuery& q) {
  const Tensor a = operand(q, 0, "the first operand", Accepts::kReals);
  const Tensor b = operand_like(q, 1, "the second operand", a);
  q.set_result(DType::kBool, broadcast_dims(a.dims(), b.dims()));
}

void select_rule(ShapeQuery& q) {
  const Tensor condition = operand(q, 0, "the condition", Accepts::kBool);
  const Tensor a = operand(q, 1, "a");
  const Tensor b = operand_like(q, 2, "b", a);
  q.set_result(a.dtype(), broadcast_dims(condition.dims(), broadcast_dims(a.dims(), b.dims())));
}

void cast_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const Type to = q.op().type_attr("to");
  require(to.is_tensor() && to.rank() == 0, "'to' must be a scalar tensor type, but is ", to);
  set_result_with_same_elements(q, to.dtype(), x.dims());
}

constexpr std::string_view kPairs = R"(
f32[2,3,19], f32[2,3,19]
f32[2,1,5], f32[3,1]
f32[], f32[7]
f32[], f32[]
f32[0,3], f32[3]
f32[6] = [nan, 1, inf, -inf, 0, 2], f32[6] = [1, nan, inf, 3, 0, 2]
i64[4,5], i64[5]
i32[2] = [2147483647, -2147483648], i32[2,1] = [2, -1])";

constexpr std::string_view kQuotients = R"(
f32[2,3,19], f32[2,3,19] in (0.5, 2)
f32[2,1,5], f32[3,1] in (-2, -0.5)
f32[0,3], f32[]
f32[7] = [1, -1, 0, nan, 6, -6, 1], f32[7] = [0, 0, 0, 1, 3, 3, -inf]
i64[4,5], i64[5] = [3, -3, 1, -1, 7]
i32[2] = [-2147483648, 7], i32[] = [-1])";

constexpr std::string_view kBitPairs = R"(
bool[2,3,5], bool[3,1]
bool[0], bool[]
i32[4,5], i32[4,5])";

constexpr std::string_view kSingles = R"(
f32[2,3,19]
f32[]
f32[0,3]
f32[10] = [nan, inf, -inf, 0, 0.5, 1.5, 2.5, -0.5, 1, -1])";

constexpr std::string_view kSigned = R"(
f32[2,3,19]
f32[0,3]
f32[4] = [nan, inf, -inf, 0]
i64[9]
i32[] = [-2147483648])";

void add_binary(Registrar& registrar) {
  using enum Accepts;
  const auto add = [&](std::string_view name, std::string_view doc, uint32_t traits,
                       void (*shape_rule)(ShapeQuery&), void (*gradient)(Backward&),
                       std::string_view samples) {
    registrar.add_op({.name = name,
                      .signature = "a, b",
                      .doc = doc,
                      .traits = traits,
                      .shape_rule = shape_rule,
                      .gradient = gradient ? rule(gradient) : nullptr,
                      .samples = samples});
  };
  add("tensor.add", "a + b. Integers wrap; on bool it is or.", kSymmetric,
      arithmetic_rule<kReals, fold_add>, add_gradient, kPairs);
  add("tensor.sub", "a - b. Integers wrap.", kMap, arithmetic_rule<kNumbers, fold_sub>,
      sub_gradient, kPairs);
  add("tensor.mul", "a * b. Integers wrap; on bool it is and.", kSymmetric,
      arithmetic_rule<kReals, fold_mul>, mul_gradient, kPairs);
  add("tensor.min", "The lesser, or NaN if either is.", kSymmetric,
      arithmetic_rule<kReals, fold_min>, min_gradient, kPairs);
  add("tensor.max", "The greater, or NaN if either is.", kSymmetric,
      arithmetic_rule<kReals, fold_max>, max_gradient, kPairs);
  add("tensor.div", "a / b. Integers truncate, and their divisor must not be zero.", kMap,
      arithmetic_rule<kNumbers, fold_div>, div_gradient, kQuotients);
  add("tensor.floor_div", "a / b rounded down. An integer divisor must not be zero.", kMap,
      arithmetic_rule<kNumbers, fold_div>, zero_gradient, kQuotients);
  add("tensor.mod", "The remainder of floor_div, which has the divisor's sign.", kMap,
      arithmetic_rule<kNumbers, fold_mod>, mod_gradient, kQuotients);
  add("tensor.pow", "a to the power b. Integers wrap, and truncate under a negative exponent.",
      kMap, like_broadcast_operands<kNumbers>, pow_gradient, R"(
f32[2,3,19] in (0.1, 2), f32[19]
f32[5,4], f32[] = [2]
f32[5] = [-2, -2, 0, nan, 0], f32[5] = [3, 0.5, 0, 1, -1]
f32[0], f32[]
i64[3,1], i64[4] = [0, 1, 2, 41]
i32[3,1] = [1, -1, 2], i32[2] = [-1, -2])");
  add("tensor.atan2", "The angle of the point (b, a).", kMap, like_broadcast_operands<kFloats>,
      atan2_gradient, R"(
f32[2,3,5], f32[3,1]
f32[4] = [0, 0, inf, nan], f32[4] = [0, -1, inf, 1])");
  add("tensor.equal", "a == b, as bool.", kSymmetric, comparison_rule, nullptr, kPairs);
  add("tensor.less", "a < b, as bool.", kMap, comparison_rule, nullptr, kPairs);
  add("tensor.less_equal", "a <= b, as bool.", kMap, comparison_rule, nullptr, kPairs);
  add("tensor.and", "Logical on bool, bitwise on integers.", kSymmetric,
      like_broadcast_operands<kBits>, nullptr, kBitPairs);
  add("tensor.or", "Logical on bool, bitwise on integers.", kSymmetric,
      like_broadcast_operands<kBits>, nullptr, kBitPairs);
  add("tensor.xor", "Logical on bool, bitwise on integers.", kSymmetric,
      like_broadcast_operands<kBits>, nullptr, kBitPairs);
}

void add_unary(Registrar& registrar) {
  using enum Accepts;
  const auto add = [&](std::string_view name, std::string_view doc, GradientRule gradient,
                       void (*shape_rule)(ShapeQuery&) = like_operand<kFloats>,
                       std::string_view samples = kSingles) {
    registrar.add_op({.name = name,
                      .signature = "x",
                      .doc = doc,
                      .traits = kMap,
                      .shape_rule = shape_rule,
                      .gradient = std::move(gradient),
                      .samples = samples});
  };
  add("tensor.not", "Logical on bool, bitwise on integers.", nullptr, like_operand<kBits>,
      "bool[3,5]\ni32[7]");
  add("tensor.abs", "The magnitude. The lowest integer wraps.",
      rule([](Term g, Term x, Term) { return g * x("sign"); }), like_operand<kNumbers>, kSigned);
  add("tensor.neg", "-x. Integers wrap.", rule([](Term g, Term, Term) { return -g; }),
      like_operand<kNumbers>, kSigned);
  add("tensor.sign", "-1, 0 or 1, and NaN for NaN.", rule(zero_gradient), like_operand<kNumbers>,
      kSigned);
  add("tensor.floor", "Rounds down.", rule(zero_gradient));
  add("tensor.ceil", "Rounds up.", rule(zero_gradient));
  add("tensor.round", "Rounds to the nearest whole number, ties to even.", rule(zero_gradient));
  add("tensor.trunc", "Rounds toward zero.", rule(zero_gradient));
  add("tensor.sqrt", "The square root.", rule([](Term g, Term, Term y) { return g * 0.5 / y; }));
  add("tensor.exp", "e to the power x.", rule([](Term g, Term, Term y) { return g * y; }));
  add("tensor.expm1", "exp(x) - 1, accurate near zero.",
      rule([](Term g, Term, Term y) { return g * (y + 1); }));
  add("tensor.log", "The natural logarithm.", rule([](Term g, Term x, Term) { return g / x; }));
  add("tensor.log1p", "log(1 + x), accurate near zero.",
      rule([](Term g, Term x, Term) { return g / (x + 1); }));
  add("tensor.sin", "The sine.", rule([](Term g, Term x, Term) { return g * x("cos"); }));
  add("tensor.cos", "The cosine.", rule([](Term g, Term x, Term) { return -g * x("sin"); }));
  add("tensor.tan", "The tangent.", rule([](Term g, Term, Term y) { return g * (y * y + 1); }));
  add("tensor.asin", "The inverse sine.",
      rule([](Term g, Term x, Term) { return g / (1 - x * x)("sqrt"); }));
  add("tensor.acos", "The inverse cosine.",
      rule([](Term g, Term x, Term) { return -g / (1 - x * x)("sqrt"); }));
  add("tensor.atan", "The inverse tangent.",
      rule([](Term g, Term x, Term) { return g / (x * x + 1); }));
  add("tensor.tanh", "The hyperbolic tangent.",
      rule([](Term g, Term, Term y) { return g * (1 - y * y); }));
  add("tensor.erf", "The error function.", rule([](Term g, Term x, Term) {
        return g * (-x * x)("exp") * (2 * std::numbers::inv_sqrtpi);
      }));
}

}  // namespace

void add_elementwise(Registrar& registrar) {
  add_binary(registrar);
  add_unary(registrar);
  registrar.add_op({.name = "tensor.select",
                    .signature = "condition, a, b",
                    .doc = "a where the condition holds, else b.",
                    .traits = kMap,
                    .shape_rule = select_rule,
                    .gradient = rule(select_gradient),
                    .samples = R"(
bool[2,3,19], f32[2,3,19], f32[2,3,19]
bool[4,1], f32[5], f32[]
bool[], i64[3], i64[2,1]
bool[0], f32[], f32[])"});
  registrar.add_op({.name = "tensor.cast",
                    .signature = "x; to: type",
                    .doc = "Converts. To an integer, floats truncate and saturate, NaN gives 0, "
                           "and other integers wrap. To bool, all but zero is true.",
                    .traits = kMap,
                    .shape_rule = cast_rule,
                    .gradient = rule([](Term g, Term x, Term) { return g.cast(x.dtype()); }),
                    .samples = R"(
f32[3,19] in (-300, 300) {to = u8[]}
f32[7] = [nan, inf, -inf, 3e9, -3e9, 1.9, -1.9] {to = i32[]}
f32[4] = [1e19, -1e19, 0.5, -7.5] {to = i64[]}
f32[4] = [0, 0.25, nan, -1] {to = bool[]}
f32[3,19] {to = f16[]}
f32[0] {to = f64[]}
f16[9] {to = f32[]}
f64[9] {to = f32[]}
i64[2,5] {to = f32[]}
i64[3] = [4294967297, -1, 300] {to = i32[]}
u8[3,19] in (0, 256) {to = f32[]}
bool[] {to = i64[]})"});
}

}  // namespace oarlock::tensor
