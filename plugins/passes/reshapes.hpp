// What a reshape does to each axis, as far as is known before a run.
#pragma once

#include "extents.hpp"

namespace oarlock::passes {

// One axis of a reshape's result.
struct TargetAxis {
  Extent extent;
  bool is_inferred = false;  // The shape holds -1 for it.
};

// An entry that was read from a shape counts as that dimension, even where a run finds it to be 0.
std::vector<TargetAxis> target_axes(Op reshape);

// A constant shape that gives `x` these axes under `zero_copies`, if there is one.
std::optional<Dims> constant_shape(Value x, std::span<const TargetAxis> axes);

Value reshape_to(Builder& b, Value x, const Dims& constant_shape);

// Pairs runs of a reshape's operand axes with the runs of result axes that hold the same elements.
// Whole runs can be reordered on either side of the reshape. Axes of size 1 belong to no run.
class AxisRuns {
 public:
  explicit AxisRuns(Op reshape);

  // The permutation of the operand that has the effect of `result_perm` on the result, if it keeps
  // the runs whole; and the other way round.
  std::optional<Dims> operand_perm(Ints result_perm) const;
  std::optional<Dims> result_perm(Ints operand_perm) const;

 private:
  // For each axis the number of its run, or -1.
  Dims operand_runs_;
  Dims result_runs_;
};

// The result of `reshape` transposed by `result_perm`, as a reshape of `x`. The elements of `x` are
// in that order already. The operand of `reshape` is a transpose, which is not used.
Value permuted_reshape(Builder& b, Op reshape, Value x, Ints result_perm);

}  // namespace oarlock::passes
