// What a gradient rule is given.
#pragma once

#include "gradients/term.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::tensor {

class Backward : public GradientQuery {
 public:
  Backward(Builder& builder, const GradientQuery& query)
      : GradientQuery(query), builder_(builder) {}

  // Each may be null, as in GradientQuery.
  Term x(size_t index = 0) const { return {builder_, operand(index)}; }
  Term y(size_t index = 0) const { return {builder_, result(index)}; }
  Term g(size_t index = 0) const { return {builder_, result_gradient(index)}; }

  // For an operand that is broadcast against the others. `build` gives the result's shape.
  void give_summed(size_t index, const std::function<Term()>& build);

 private:
  Builder& builder_;
};

// Sums `gradient` over the axes along which `x` was stretched to meet the shapes `others`.
Term sum_to(Term gradient, Term x, const std::vector<Dims>& others);

GradientRule rule(void (*steps)(Backward&));

// Of an operator with one operand `x` and the result `y`, whose gradient is `g`.
using Derivative = Term (*)(Term g, Term x, Term y);
GradientRule rule(Derivative derivative);

// Of an operator that is constant between its jumps.
inline void zero_gradient(Backward& /*b*/) {}

}  // namespace oarlock::tensor
