#include "transposes.hpp"

#include "constant_folding.hpp"
#include "passes.hpp"
#include "reshapes.hpp"

namespace oarlock::passes {

Value transposed(Builder& b, Value x, Ints perm) {
  Dims total = perm;
  if (const Op inner = transpose_of(x)) {
    total = take(perm_of(inner), perm);
    x = inner.operand(0);
  }
  if (is_identity(total)) return x;
  if (x.is_constant() && !moves_data(x.dims(), total)) {
    return reshaped_constant(b, x, take(x.dims(), total));
  }
  return b("tensor.transpose", {x}, {{"perm", total}});
}

bool transpose_to_view(Builder& b, Op op) {
  if (!op.is("tensor.transpose")) return false;
  const Value x = op.operand(0);
  const Dims perm = perm_of(op);
  if (moves_data(x.dims(), perm)) return false;

  std::vector<TargetAxis> axes;
  Dims units_before;
  Dims units_after;
  for (const int64_t axis : axis_range(0, x.rank())) {
    axes.push_back({Extent::of(x, perm[axis])});
    if (x.dim(axis) == 1) units_before.push_back(axis);
    if (x.dim(perm[axis]) == 1) units_after.push_back(axis);
  }
  if (const std::optional<Dims> shape = constant_shape(x, axes)) {
    replace(b, op, reshape_to(b, x, *shape));
  } else {
    const Value squeezed = b("tensor.squeeze", {x}, {{"axes", units_before}});
    replace(b, op, b("tensor.unsqueeze", {squeezed}, {{"axes", units_after}}));
  }
  return true;
}

}  // namespace oarlock::passes
