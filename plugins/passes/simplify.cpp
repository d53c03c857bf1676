#include "constant_folding.hpp"
#include "passes.hpp"

namespace oarlock::passes {

bool simplify(Builder& b, Op op) {
  if (op.is("builtin.constant")) return false;
  if (fold_constant(b, op)) return true;
  if (op.region_count() > 0 && simplify_control_flow(b, op)) return true;
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE) ? simplify_arithmetic(b, op) : simplify_movement(b, op)) {
    return true;
  }
  b.simplify(op);
  return op.is_erased();
}

}  // namespace oarlock::passes
