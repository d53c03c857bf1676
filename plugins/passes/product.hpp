// Reading arithmetic with scalars whichever way a model's author wrote it.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// A value as a number times other values, however the multiplications are nested.
struct Product {
  // Looks through every step that has no other use; and through `op` itself in any case.
  static Product of(Op op);
  static Product of(Value value);

  double coefficient = 1;
  Values factors;

 private:
  void multiply(Value value);
  bool expand(Op op);

  int steps_left_ = 16;
};

// A value as slope * x + offset. Looks through every step that has no other use.
struct Line {
  static Line of(Value value);

  Value x;
  double slope = 1;
  double offset = 0;
};

// The number in operand `index`, if it is one float that does not raise the result's rank.
std::optional<double> scalar_operand(Op op, size_t index);

Value scaled(Builder& b, Value x, double factor);

}  // namespace oarlock::passes
