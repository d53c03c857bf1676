// Canonical forms and identities of elementwise operations.
#include <cmath>
#include <limits>

#include "constant_folding.hpp"
#include "extents.hpp"
#include "passes.hpp"

namespace oarlock::passes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Enough for one number a channel. A larger constant is not worth a copy.
constexpr int64_t kMostNegatedElements = 1 << 13;

bool put_constant_second(Builder& b, Op op) {
  if (!op.has_trait(OAR_TRAIT_COMMUTATIVE) || op.operands().size() != 2) return false;
  if (!op.operand(0).is_constant() || op.operand(1).is_constant()) return false;
  b.set_operands(op, {op.operand(1), op.operand(0)});
  return true;
}

// A computed operand that gives the result its rank.
Value full_rank_operand(Op op, Value except) {
  for (const Value operand : op.operands()) {
    if (operand && operand != except && !operand.is_constant() &&
        operand.rank() == op.result().rank()) {
      return operand;
    }
  }
  return {};
}

Value without_leading_ones(Builder& b, Op op, Value operand) {
  if (!operand.is_constant() || operand.rank() == 0 || operand.dim(0) != 1) return {};
  if (!full_rank_operand(op, operand)) return {};
  Dims dims = operand.dims();
  while (!dims.empty() && dims[0] == 1) dims.erase(0);
  return reshaped_constant(b, operand, dims);
}

// The operation broadcasts by itself, if another operand has the shape already.
Value without_broadcast(Op op, Value operand) {
  const Op broadcast = operand.producer("tensor.broadcast");
  const Value other = broadcast ? full_rank_operand(op, operand) : Value();
  if (!other) return {};
  const Dims source_dims = with_rank(broadcast.operand(0).dims(), operand.rank());
  const auto offset = static_cast<int64_t>(other.rank() - operand.rank());
  ExtentTracer tracer;
  for (const int64_t axis : axis_range(0, operand.rank())) {
    const Extent extent = Extent::of(operand, axis);
    if (!extent.is(source_dims[axis]) && !tracer.same(extent, Extent::of(other, axis + offset))) {
      return {};
    }
  }
  return broadcast.operand(0);
}

bool shrink_operand(Builder& b, Op op) {
  for (size_t i = 0; i < op.operands().size(); ++i) {
    const Value operand = op.operand(i);
    if (!operand) continue;
    Value smaller = without_leading_ones(b, op, operand);
    if (!smaller) smaller = without_broadcast(op, operand);
    if (!smaller) continue;
    b.set_operand(op, i, smaller);
    erase_if_unused(b, operand.producer());
    return true;
  }
  return false;
}

Value clamped(Builder& b, Value x, double min, double max) {
  if (min == -kInfinity && max == kInfinity) return x;
  if (min == 0 && max == kInfinity) return b("tensor.relu", {x});
  return b("tensor.clamp", {x}, {{"min", min}, {"max", max}});
}

Value with_constant(Builder& b, Op op) {
  const Value x = op.operand(0);
  const Value constant = op.operand(1);
  const bool real = is_float(x.dtype());
  if (const std::optional<double> c = scalar_of(constant); c && constant.rank() <= x.rank()) {
    if (*c == 0 && (op.is("tensor.add") || op.is("tensor.sub"))) return x;
    if (*c == 1 && (op.is("tensor.mul") || op.is("tensor.div") || op.is("tensor.pow"))) return x;
    if (*c == 2 && op.is("tensor.pow")) return b("tensor.mul", {x, x});
    if (real && !std::isnan(*c)) {
      if (op.is("tensor.max")) return clamped(b, x, *c, kInfinity);
      if (op.is("tensor.min")) return clamped(b, x, -kInfinity, *c);
    }
  }
  if (real && op.is("tensor.sub") && element_count(constant.dims()) <= kMostNegatedElements) {
    return b("tensor.add", {x, folded(b, b("tensor.neg", {constant}))});
  }
  return {};
}

struct Bounds {
  double min;
  double max;
};

std::optional<Bounds> bounds_of(Op op) {
  if (op.is("tensor.relu")) return Bounds{0, kInfinity};
  if (!op.is("tensor.clamp")) return {};
  const Bounds bounds{op.float_attr("min"), op.float_attr("max")};
  return bounds.min <= bounds.max ? std::optional(bounds) : std::nullopt;
}

Value merge_clamps(Builder& b, Op op, Bounds outer) {
  const Value x = op.operand(0);
  if (!is_float(x.dtype())) return {};
  if (const std::optional<Bounds> inner = bounds_of(x.producer()); inner && x.use_count() == 1) {
    return clamped(b, x.producer().operand(0), std::clamp(inner->min, outer.min, outer.max),
                   std::clamp(inner->max, outer.min, outer.max));
  }
  const bool has_simpler_form =
      outer.max == kInfinity && (outer.min == 0 || outer.min == -kInfinity);
  return op.is("tensor.clamp") && has_simpler_form ? clamped(b, x, outer.min, outer.max) : Value();
}

// Whether a cast to `wide` and back gives every value of `narrow` again.
bool holds(DType wide, DType narrow) {
  if (narrow == DType::kBool) return true;
  if (is_float(narrow)) return is_float(wide) && size_of(wide) > size_of(narrow);
  return to_abi(wide).code == OAR_INT && is_integer(narrow) && size_of(wide) > size_of(narrow);
}

Value simplify_cast(Op op) {
  const Value x = op.operand(0);
  const DType to = op.result().dtype();
  if (x.dtype() == to) return x;
  const Op inner = x.producer("tensor.cast");
  return inner && inner.operand(0).dtype() == to && holds(x.dtype(), to) ? inner.operand(0)
                                                                         : Value();
}

bool is_broadcast_over(Value small, Value large) {
  if (small.rank() > large.rank()) return false;
  const Dims dims = with_rank(small.dims(), large.rank());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1 && large.dims()[axis] != 1) return true;
  }
  return false;
}

// x + x * gate is x * (gate + 1), which reads and writes x once.
Value factor_out_residual(Builder& b, Op add) {
  for (const size_t side : {0, 1}) {
    const Value x = add.operand(side);
    const Op mul = sole_producer(add.operand(1 - side), "tensor.mul");
    if (!mul || (mul.operand(0) != x && mul.operand(1) != x)) continue;
    const Value gate = other_operand(mul, x);
    // In a narrow float the sum would lose a small gate.
    if (x.dtype() != DType::kF32 || !is_broadcast_over(gate, x)) continue;
    return b("tensor.mul", {x, folded(b, b("tensor.add", {gate, b.scalar(x.dtype(), 1)}))});
  }
  return {};
}

bool keeps_last_axis(Op view) {
  const Value x = view.operand(0);
  const Value result = view.result();
  return x.rank() > 0 && result.rank() > 0 && x.dim(-1) != kUnknownDim &&
         x.dim(-1) == result.dim(-1);
}

// A bias or an activation goes before a change of shape, next to the layer that can take it in.
Value before_view(Builder& b, Op op) {
  const Value x = op.operand(0);
  Op view = sole_producer(x, "tensor.squeeze");
  if (!view) view = sole_producer(x, "tensor.reshape");
  if (!view || view.operand(0).use_count() != 1 || !is_float(x.dtype())) return {};
  if (op.results().size() != 1 || !op.has_trait(OAR_TRAIT_PURE) || op.result().rank() != x.rank())
    return {};
  Values operands{view.operand(0)};
  for (const Value other : op.operands().subspan(1)) {
    if (!other.is_constant() || other.rank() > 1) return {};
    if (other.rank() == 1 && !(keeps_last_axis(view) && other.dim(0) == x.dim(-1))) return {};
    operands.push_back(other);
  }
  Values view_operands(view.operands().begin(), view.operands().end());
  view_operands[0] = clone(b, op, operands).result();
  return clone(b, view, view_operands).result();
}

Value simpler_value(Builder& b, Op op) {
  if (op.operands().size() == 2 && op.operand(1).is_constant()) return with_constant(b, op);
  if (op.is("tensor.add")) return factor_out_residual(b, op);
  if (op.is("tensor.cast")) return simplify_cast(op);
  if (const std::optional<Bounds> bounds = bounds_of(op)) return merge_clamps(b, op, *bounds);
  if (op.is("tensor.neg") || op.is("tensor.not")) {
    if (const Op inner = op.operand(0).producer(op.name())) return inner.operand(0);
  }
  return {};
}

}  // namespace

bool simplify_arithmetic(Builder& b, Op op) {
  bool changed = put_constant_second(b, op);
  while (shrink_operand(b, op)) changed = true;
  Value simpler = simpler_value(b, op);
  if (!simpler) simpler = before_view(b, op);
  if (simpler) replace(b, op, simpler);
  return changed || simpler;
}

}  // namespace oarlock::passes
