// Chains of arithmetic with constants, which come down to one scale and one shift.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// x * scale + shift on f32. Both have one entry, or one for each index of the last axis.
class Affine {
 public:
  // What `op` does to its one computed operand, if it is such a step.
  static std::optional<Affine> of(Op op);

  size_t size() const { return scale_.size(); }
  double scale(size_t channel) const { return scale_[size() == 1 ? 0 : channel]; }
  double shift(size_t channel) const { return shift_[size() == 1 ? 0 : channel]; }
  bool scales() const;
  bool shifts() const;
  // Null if the numbers grow too large.
  std::optional<Affine> then(const Affine& next) const;

  Value apply_scale(Builder& b, Value x) const;
  Value apply_shift(Builder& b, Value x) const;

 private:
  std::vector<double> scale_{1};
  std::vector<double> shift_{0};
};

// Steps that turn `start` into `end`, whose values in between have no other use.
struct AffineChain {
  Value start;
  Value end;
  Affine affine;
  size_t length = 0;

  // The longest chain that is the only use of `start`.
  static AffineChain after(Value start);
  // The longest chain that ends in `end`. It is empty if `end` has several uses.
  static AffineChain before(Value end);
};

// The computed operand of a step.
inline Value step_input(Op step) { return step.operand(step.operand(0).is_constant() ? 1 : 0); }

}  // namespace oarlock::passes
