#include "axis_ops.hpp"

#include "constant_folding.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

constexpr std::string_view kWithOneTensor[] = {"tensor.slice",  "tensor.pad",       "tensor.tile",
                                               "tensor.reduce", "tensor.softmax",   "tensor.scan",
                                               "tensor.top_k",  "tensor.arg_reduce"};

bool keeps_axes_from(Ints perm, int64_t first) {
  return equal(perm.subspan(first), axis_range(first, perm.size()));
}

Value taken(Builder& b, Value list, const Dims& indices) {
  if (const std::optional<Dims> elements = ints_of(list)) return b.ints(take(*elements, indices));
  return b("tensor.gather", {list, b.ints(indices)}, {{"axis", 0}});
}

}  // namespace

size_t permutable_operands(Op op, Ints perm) {
  if (op.operands().empty() || op.region_count() > 0 || !op.has_trait(OAR_TRAIT_PURE)) return 0;
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE)) {
    return op.result().rank() == perm.size() ? op.operands().size() : 0;
  }
  if (!op.operand(0) || op.operand(0).rank() != perm.size()) return 0;
  if (op.is("tensor.concat")) return op.operands().size();
  if (op.is("tensor.gather_elements")) return 2;
  if (op.is("tensor.update_slice")) return op.operand(1).rank() <= perm.size() ? 2 : 0;
  if (op.is("tensor.gather")) return op.operand(1).rank() <= 1 ? 1 : 0;
  if (op.is("tensor.layer_norm")) return keeps_axes_from(perm, op.int_attr("axis")) ? 1 : 0;
  if (op.is("tensor.broadcast")) {
    return op.operand(1).dim(0) == static_cast<int64_t>(perm.size()) ? 1 : 0;
  }
  return std::ranges::find(kWithOneTensor, op.name()) != std::end(kWithOneTensor) ? 1 : 0;
}

Op clone_permuted(Builder& b, Op op, Values operands, Ints perm) {
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE)) return clone(b, op, operands);
  for (const Value rest : op.operands().subspan(operands.size())) operands.push_back(rest);
  if (op.is("tensor.tile") || op.is("tensor.broadcast")) operands[1] = taken(b, operands[1], perm);
  if (op.is("tensor.pad")) {
    Dims starts_and_ends = perm;
    for (const int64_t axis : perm) starts_and_ends.push_back(axis + std::ssize(perm));
    operands[1] = taken(b, operands[1], starts_and_ends);
  }

  const Dims new_place = inverse(perm);
  Attrs changes;
  if (op.attr("axis")) changes.push_back({"axis", new_place[op.int_attr("axis")]});
  if (op.attr("axes")) {
    const Dims axes = take(new_place, op.ints_attr("axes"));
    changes.push_back({"axes", op.is("tensor.reduce") ? sorted(axes) : axes});
  }
  return clone(b, op, operands, changes);
}

Dims result_perm(Op op, Ints perm) {
  if (op.result().rank() == perm.size()) return perm;
  return without_axes(perm,
                      op.attr("axes") ? Dims(op.ints_attr("axes")) : Dims{op.int_attr("axis")});
}

Value permuted_operand(Builder& b, Value operand, Ints perm) {
  if (!operand) return {};
  if (operand.rank() < perm.size()) {
    if (all_equal(operand.dims(), 1)) return operand;
    operand = operand.is_constant()
                  ? reshaped_constant(b, operand, with_rank(operand.dims(), perm.size()))
                  : b("tensor.unsqueeze", {operand},
                      {{"axes", axis_range(0, perm.size() - operand.rank())}});
  }
  return transposed(b, operand, perm);
}

}  // namespace oarlock::passes
