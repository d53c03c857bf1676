// Comparison, logic, bits and choice.

#include <limits>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value truth(Value x) { return cast(x, DType::kBool); }

Value is_close(Op op) {
  const Value x = cast(op.operand(0), DType::kF64), y = cast(op.operand(1), DType::kF64);
  const Value bound = scalar_of(op.operand(3), DType::kF64) +
                      scalar_of(op.operand(2), DType::kF64) * apply("abs", y);
  const Value close = equals(x, y) | less_equal(apply("abs", x - y), bound);
  return op.bool_attr("equal_nan") ? close | (is_nan(x) & is_nan(y)) : close;
}

Value all_equal(Op op) {
  const Value x = op.operand(0), y = op.operand(1);
  if (rank_of(x) != rank_of(y)) return Term(0).as(DType::kBool);
  const Value same_shape = reduce_all(equals(apply("shape", x), apply("shape", y)), "min");
  const Size count = smaller(product(dims(x)), product(dims(y)));
  const Value same = equals(slice(flatten(x), 0, 0, count), slice(flatten(y), 0, 0, count));
  return same_shape & reduce_all(same, "min");
}

int64_t bit_count(Value x) {
  require(is_integer(x.dtype()), "expected integers, got ", x.type());
  return static_cast<int64_t>(8 * size_of(x.dtype()));
}

Value shift_is_valid(Value x, Value count) {
  return less_equal(0, count) & less(count, bit_count(x));
}

Value shift_left(Op op) {
  const Value x = op.operand(0), count = op.operand(1);
  return select(shift_is_valid(x, count), x * power(2, clamp(count, 0, bit_count(x) - 1)), 0);
}

Value shift_right(Op op) {
  const Value x = op.operand(0), count = op.operand(1);
  const Value valid = shift_is_valid(x, count);
  // The top power of two is negative, so halve once and then divide by the rest.
  const Value rest = power(2, clamp(count, 1, bit_count(x) - 1) - 1);
  Value halved = binary("floor_div", x, 2);
  Value overflow = -cast(less(x, 0), x.dtype());
  if (!op.bool_attr("is_arithmetic")) {
    halved = binary("and", halved, std::numeric_limits<int64_t>::max());
    overflow = Term(0).as(x.dtype());
  }
  return select(valid, select(equals(count, 0), x, binary("floor_div", halved, rest)), overflow);
}

void add_comparisons(Operators& ops) {
  ops.add("equal", "x, y", "`x == y`.", [](Op op) { return equals(op.operand(0), op.operand(1)); });
  ops.add("not_equal", "x, y", "`x != y`.",
          [](Op op) { return logical_not(equals(op.operand(0), op.operand(1))); });
  ops.add("less_than", "x, y", "`x < y`.",
          [](Op op) { return less(op.operand(0), op.operand(1)); });
  ops.add("less_equal", "x, y", "`x <= y`.",
          [](Op op) { return less_equal(op.operand(0), op.operand(1)); });
  ops.add("greater_than", "x, y", "`x > y`.",
          [](Op op) { return less(op.operand(1), op.operand(0)); });
  ops.add("greater_equal", "x, y", "`x >= y`.",
          [](Op op) { return less_equal(op.operand(1), op.operand(0)); });
  constexpr std::string_view kClose = "x, y, rtol, atol; equal_nan: bool = false";
  ops.add("isclose", kClose, "`abs(x - y) <= atol + rtol * abs(y)`.", is_close);
  ops.add("allclose", kClose, "Whether `isclose` holds everywhere.",
          [](Op op) { return reduce_all(is_close(op), "min"); });
  ops.add("equal_all", "x, y", "Whether shapes and elements are equal.", all_equal);
}

}  // namespace

void add_logic(Operators& ops) {
  add_comparisons(ops);
  for (const char* name : {"and", "or", "xor"}) {
    ops.add(cat("logical_", name), "x, y", "On whether elements are nonzero.",
            [name](Op op) { return binary(name, truth(op.operand(0)), truth(op.operand(1))); });
    ops.add(cat("bitwise_", name), "x, y", "On each bit.",
            [name](Op op) { return binary(name, op.operand(0), op.operand(1)); });
  }
  ops.add("logical_not", "x", "Whether elements are zero.",
          [](Op op) { return logical_not(truth(op.operand(0))); });
  ops.add("bitwise_not", "x", "On each bit.", [](Op op) { return logical_not(op.operand(0)); });
  constexpr std::string_view kShift = "x, y; is_arithmetic: bool = true";
  ops.add("bitwise_left_shift", kShift, "`x << y`.", shift_left);
  ops.add("bitwise_right_shift", kShift, "`x >> y`.", shift_right);
  ops.add("where", "condition, x, y", "`x` where the condition holds, else `y`.",
          [](Op op) { return select(truth(op.operand(0)), op.operand(1), op.operand(2)); });
  ops.add("masked_fill", "x, mask, value", "`value` where the mask holds, else `x`.", [](Op op) {
    const Value x = op.operand(0), value = op.operand(2);
    const bool is_scalar = element_count(value.dims()) == 1;
    return select(truth(op.operand(1)), cast(is_scalar ? reshape(value, {}) : value, x.dtype()), x);
  });
}

}  // namespace oarlock::paddle
