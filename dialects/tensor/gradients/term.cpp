#include "gradients/term.hpp"

#include <algorithm>

namespace oarlock::tensor {
namespace {

Term resolve(const Operand& operand, const Operand& other) {
  return operand.term ? operand.term : other.term.number(operand.number);
}

Term binary(const char* name, const Operand& a, const Operand& b) {
  const Term first = resolve(a, b);
  return first(name, {resolve(b, a)});
}

}  // namespace

Term Term::operator()(std::string_view name, ValueList others, const Attrs& attrs) const {
  Values operands{*this};
  operands.insert(operands.end(), others.begin(), others.end());
  return sibling((*builder_)(cat("tensor.", name), operands, attrs));
}

Term Term::cast(DType to) const {
  return dtype() == to ? *this : (*this)("cast", {}, {{"to", builder_->tensor_type(to)}});
}

Term Term::shape() const {
  return std::ranges::count(dims(), kUnknownDim) == 0 ? ints(dims()) : (*this)("shape");
}

Term Term::sizes(const Dims& axes) const {
  Dims known;
  for (const int64_t axis : axes) known.push_back(dim(axis));
  if (std::ranges::count(known, kUnknownDim) == 0) return ints(known);
  return shape()("gather", {ints(axes)}, {{"axis", 0}});
}

Term Term::reduce(const char* kind, const Dims& axes, bool keep_dims) const {
  if (axes.empty()) return *this;
  return (*this)("reduce", {}, {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

Term Term::unsqueeze(const Dims& axes) const {
  return axes.empty() ? *this : (*this)("unsqueeze", {}, {{"axes", axes}});
}

Term Term::squeeze(const Dims& axes) const {
  return axes.empty() ? *this : (*this)("squeeze", {}, {{"axes", axes}});
}

Term Term::transpose(const Dims& perm) const {
  return std::ranges::is_sorted(perm) ? *this : (*this)("transpose", {}, {{"perm", perm}});
}

Term Term::move_axis(int64_t from, int64_t to) const {
  Dims perm = axis_range(0, std::ssize(dims()));
  perm.erase(from);
  perm.insert(to, from);
  return transpose(perm);
}

Term Term::slice(const Dims& axes, Value starts, Value ends) const {
  return (*this)("slice", {starts, ends, ints(Dims::filled(axes.size(), 1))}, {{"axes", axes}});
}

Term Term::slice(int64_t axis, int64_t start, int64_t end) const {
  return slice({axis}, ints({start}), ints({end}));
}

Term operator+(Operand a, Operand b) { return binary("add", a, b); }
Term operator-(Operand a, Operand b) { return binary("sub", a, b); }
Term operator*(Operand a, Operand b) { return binary("mul", a, b); }
Term operator/(Operand a, Operand b) { return binary("div", a, b); }
Term operator<(Operand a, Operand b) { return binary("less", a, b); }
Term operator<=(Operand a, Operand b) { return binary("less_equal", a, b); }
Term equals(Operand a, Operand b) { return binary("equal", a, b); }
Term minimum(Operand a, Operand b) { return binary("min", a, b); }
Term maximum(Operand a, Operand b) { return binary("max", a, b); }

Term select(Term condition, Operand a, Operand b) {
  return condition("select", {resolve(a, b), resolve(b, a)});
}

Term concat(const std::vector<Term>& parts, int64_t axis) {
  return parts[0]("concat", Values(parts.begin() + 1, parts.end()), {{"axis", axis}});
}

Term iota(Term count) { return count.number(0)("range", {count, count.number(1)}); }

Dims axis_range(int64_t first, int64_t end) {
  Dims axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace oarlock::tensor
