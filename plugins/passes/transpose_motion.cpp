#include "transpose_motion.hpp"

#include "axis_ops.hpp"
#include "reshapes.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

// Each of these gives a value with the transpose at its end that equals the result of `user`.

Value past_elementwise(Builder& b, Op transpose, Op user) {
  const Dims back = inverse(perm_of(transpose));
  if (permutable_operands(user, back) == 0 || user.results().size() != 1) return {};
  for (const Value operand : user.operands()) {
    if (operand && operand != transpose.result() && !operand.is_constant()) return {};
  }
  // A result that broadcasting has made larger would cost more to transpose.
  for (const int64_t axis : back) {
    if (transpose.result().dim(axis) == 1 && user.result().dim(axis) != 1) return {};
  }
  Values operands;
  for (const Value operand : user.operands())
    operands.push_back(permuted_operand(b, operand, back));
  return transposed(b, clone(b, user, operands).result(), perm_of(transpose));
}

Value past_squeeze(Builder& b, Op transpose, Op squeeze) {
  const Dims axes = sorted(take(perm_of(transpose), squeeze.ints_attr("axes")));
  return transposed(b, b("tensor.squeeze", {transpose.operand(0)}, {{"axes", axes}}),
                    without_axes(perm_of(transpose), axes));
}

Value past_unsqueeze(Builder& b, Op transpose, Op unsqueeze) {
  const Ints added = unsqueeze.ints_attr("axes");
  Dims others;
  for (const int64_t axis : axis_range(0, unsqueeze.result().rank())) {
    if (!contains(added, axis)) others.push_back(axis);
  }
  Dims order = take(others, inverse(perm_of(transpose)));
  insert_unit_axes(order, unsqueeze.result().rank());
  const Dims perm = inverse(order);
  return transposed(
      b, b("tensor.unsqueeze", {transpose.operand(0)}, {{"axes", sorted(take(perm, added))}}),
      perm);
}

Value past_reshape(Builder& b, Op transpose, Op reshape) {
  if (reshape.operand(0) != transpose.result()) return {};
  const std::optional<Dims> order = AxisRuns(reshape).result_perm(inverse(perm_of(transpose)));
  if (!order) return {};
  return transposed(b, permuted_reshape(b, reshape, transpose.operand(0), *order), inverse(*order));
}

bool sink(Builder& b, Op transpose) {
  const Op user = transpose.result().only_user();
  if (!user || user.block() != transpose.block()) return false;
  b.insert_before(user);
  b.set_location(user.location());
  Value moved;
  if (user.has_trait(OAR_TRAIT_ELEMENTWISE)) moved = past_elementwise(b, transpose, user);
  if (user.is("tensor.squeeze")) moved = past_squeeze(b, transpose, user);
  if (user.is("tensor.unsqueeze")) moved = past_unsqueeze(b, transpose, user);
  if (user.is("tensor.reshape")) moved = past_reshape(b, transpose, user);
  if (moved) replace(b, user, moved);
  return static_cast<bool>(moved);
}

// transpose(reshape(transpose(x))) needs one transpose at most, if the second moves whole runs.
bool merge_across_reshape(Builder& b, Op transpose) {
  const Op reshape = sole_producer(transpose.operand(0), "tensor.reshape");
  if (!reshape || !transpose_of(reshape.operand(0))) return false;
  const std::optional<Dims> perm = AxisRuns(reshape).operand_perm(perm_of(transpose));
  if (!perm) return false;
  const Value x = transposed(b, reshape.operand(0), *perm);
  replace(b, transpose, permuted_reshape(b, reshape, x, perm_of(transpose)));
  return true;
}

}  // namespace

bool move_transpose(Builder& b, Op transpose) {
  return merge_across_reshape(b, transpose) || sink(b, transpose);
}

}  // namespace oarlock::passes
