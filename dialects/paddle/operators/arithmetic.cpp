// Arithmetic on two or more tensors, which broadcast as in NumPy.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

void add_binary(Operators& ops, std::string_view name, std::string_view doc,
                Value (*function)(Value, Value)) {
  ops.add(name, "x, y", doc, [function](Op op) { return function(op.operand(0), op.operand(1)); });
}

bool are_bool(Value x, Value y) { return x.dtype() == DType::kBool && y.dtype() == DType::kBool; }

Value copy_sign(Value x, Value y) {
  const Value size = apply("abs", as_float(x));
  // The reciprocal tells the two zeros apart.
  return select(less(y, 0) | less(1 / as_float(y), 0), -size, size);
}

Value sum_of_list(Op op) {
  Value total;
  for (const Value x : elements(op.operand(0))) total = total ? total + x : x;
  require(static_cast<bool>(total), "there is nothing to add");
  return total;
}

}  // namespace

void add_arithmetic(Operators& ops) {
  add_binary(ops, "add", "`x + y`.",
             [](Value x, Value y) { return are_bool(x, y) ? x | y : x + y; });
  add_binary(ops, "subtract", "`x - y`.", [](Value x, Value y) { return x - y; });
  add_binary(ops, "multiply", "`x * y`.",
             [](Value x, Value y) { return are_bool(x, y) ? x & y : x * y; });
  add_binary(ops, "divide", "`x / y`; integers truncate.", [](Value x, Value y) { return x / y; });
  add_binary(ops, "floor_divide", "`floor(x / y)`.",
             [](Value x, Value y) { return binary("floor_div", x, y); });
  add_binary(ops, "trunc_divide", "`trunc(x / y)`.", [](Value x, Value y) {
    const Value quotient = x / y;
    return is_float(quotient.dtype()) ? apply("trunc", quotient) : quotient;
  });
  add_binary(ops, "remainder", "Takes the sign of `y`.",
             [](Value x, Value y) { return binary("mod", x, y); });
  add_binary(ops, "elementwise_pow", "`x` to the power `y`.",
             [](Value x, Value y) { return power(x, y); });
  add_binary(ops, "maximum", "The larger.", [](Value x, Value y) { return maximum(x, y); });
  add_binary(ops, "minimum", "The smaller.", [](Value x, Value y) { return minimum(x, y); });
  add_binary(ops, "fmax", "The larger, ignoring NaN.",
             [](Value x, Value y) { return select(less(x, y) | is_nan(x), y, x); });
  add_binary(ops, "fmin", "The smaller, ignoring NaN.",
             [](Value x, Value y) { return select(less(y, x) | is_nan(x), y, x); });
  add_binary(ops, "atan2", "As in C.", [](Value x, Value y) {
    return binary("atan2", is_float(x.dtype()) ? x : cast(x, DType::kF64), y);
  });
  add_binary(ops, "copysign", "As in C.", copy_sign);
  add_binary(ops, "heaviside", "0 below zero, `y` at zero, 1 above.",
             [](Value x, Value y) { return select(equals(x, 0), y, cast(less(0, x), x.dtype())); });
  ops.add("lerp", "x, y, weight", "`x + weight * (y - x)`.",
          [](Op op) { return op.operand(0) + op.operand(2) * (op.operand(1) - op.operand(0)); });
  ops.add("add_n", "inputs", "The sum of a list.", sum_of_list);
}

}  // namespace oarlock::paddle
