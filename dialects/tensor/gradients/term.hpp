// Formulas that create operations, so that a gradient rule reads like its mathematics.
#pragma once

#include <functional>

#include "oarlock/sdk/builder.hpp"

namespace oarlock::tensor {

using namespace sdk;

// A value, and the builder that goes on from it.
class Term : public Value {
 public:
  Term() = default;
  Term(Builder& builder, Value value) : Value(value), builder_(&builder) {}

  Builder& builder() const { return *builder_; }
  Term sibling(Value value) const { return {*builder_, value}; }
  // Creates `tensor.<name>` with this as its first operand.
  Term operator()(std::string_view name, ValueList others = {}, const Attrs& attrs = {}) const;
  // A scalar of this dtype.
  Term number(double value) const { return sibling(builder_->scalar(dtype(), value)); }
  Term ints(const Dims& values) const { return sibling(builder_->ints(Ints(values))); }
  Term cast(DType to) const;

  // 1-D i64. They are constants where the type knows them, so that the value need not be kept.
  Term shape() const;
  Term sizes(const Dims& axes) const;
  Term size(int64_t axis) const { return sizes({axis}); }

  Term reduce(const char* kind, const Dims& axes, bool keep_dims = true) const;
  Term reshape(Value shape) const { return (*this)("reshape", {shape}); }
  Term broadcast(Value shape) const { return (*this)("broadcast", {shape}); }
  Term unsqueeze(const Dims& axes) const;
  Term squeeze(const Dims& axes) const;
  Term transpose(const Dims& perm) const;
  Term move_axis(int64_t from, int64_t to) const;
  Term slice(const Dims& axes, Value starts, Value ends) const;
  Term slice(int64_t axis, int64_t start, int64_t end) const;
  // Of this shape and dtype.
  Term filled(double value) const { return number(value).broadcast(shape()); }

 private:
  Builder* builder_ = nullptr;
};

// Either side of an operator may be a plain number, which takes the other's dtype.
struct Operand {
  Operand(Term given) : term(given) {}
  Operand(double given) : number(given) {}

  Term term;
  double number = 0;
};

Term operator+(Operand a, Operand b);
Term operator-(Operand a, Operand b);
Term operator*(Operand a, Operand b);
Term operator/(Operand a, Operand b);
Term operator<(Operand a, Operand b);
Term operator<=(Operand a, Operand b);
Term equals(Operand a, Operand b);
Term minimum(Operand a, Operand b);
Term maximum(Operand a, Operand b);
Term select(Term condition, Operand a, Operand b);
inline Term operator-(Term x) { return x("neg"); }
inline Term operator&(Term a, Term b) { return a("and", {b}); }

Term concat(const std::vector<Term>& parts, int64_t axis = 0);
// 0, 1 and so on, up to the one element of `count`.
Term iota(Term count);
Dims axis_range(int64_t first, int64_t end);

}  // namespace oarlock::tensor
