// What Paddle's lowerings add to the SDK's expressions.
#pragma once

#include "oarlock/sdk/expression.hpp"

namespace oarlock::paddle {

using namespace sdk;
using namespace sdk::expression;
// Those of `Size` would hide these.
using expression::operator+, expression::operator-, expression::operator*, expression::operator/;

inline constexpr Rules kExpressionRules{.promotes = true};

// Integers and bools become float32.
Value as_float(Value x);
Value constant(DType dtype, const Dims& dims, Ints elements);
Value constant(DType dtype, const Dims& dims, Floats elements);
Value is_nan(Value x);
Value round_ties_away(Value x);

}  // namespace oarlock::paddle
