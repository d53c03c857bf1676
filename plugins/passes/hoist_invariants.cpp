// Moves what a loop computes from outer values alone to before the loop.
#include "passes.hpp"

namespace oarlock::passes {
namespace {

bool has_fixed_shape(Value value) { return !value || !contains(value.dims(), kUnknownDim); }

// Whether `op` may run although the loop would not have made a single turn.
bool cannot_fail(Op op) {
  constexpr std::string_view kChecksOnlyShapes[] = {"tensor.matmul",  "tensor.conv",
                                                    "tensor.concat",  "tensor.squeeze",
                                                    "tensor.softmax", "tensor.layer_norm"};
  if (op.is("builtin.constant") || op.is("tensor.shape") || op.is("tensor.transpose") ||
      op.is("tensor.unsqueeze")) {
    return true;
  }
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE)) {
    const bool may_divide = op.is("tensor.div") || op.is("tensor.floor_div") ||
                            op.is("tensor.mod") || op.is("tensor.pow");
    if (may_divide && !is_float(op.result().dtype())) return false;
    const auto can_clash = [](Value operand) { return operand && !all_equal(operand.dims(), 1); };
    if (std::ranges::count_if(op.operands(), can_clash) <= 1) return true;
  } else if (op.is("tensor.matmul") && op.operand(1).rank() == 2) {
    return has_fixed_shape(op.operand(1)) &&
           op.operand(0).dim(op.bool_attr("transpose_a") ? -2 : -1) != kUnknownDim;
  } else if (std::ranges::find(kChecksOnlyShapes, op.name()) == std::end(kChecksOnlyShapes)) {
    return false;
  }
  return std::ranges::all_of(op.operands(), has_fixed_shape);
}

void hoist_from(Builder& b, Op loop) {
  const Block body = loop.region(0);
  const bool always_turns = scalar_of(loop.operand(0)) == 1.0;
  const auto is_outer = [&](Value operand) { return !operand || operand.block() != body; };
  b.insert_before(loop);
  for (const Op op : body.ops()) {
    if (op.region_count() > 0 || !op.has_trait(OAR_TRAIT_PURE) || !is_removable(op)) continue;
    if (std::ranges::all_of(op.operands(), is_outer) && (always_turns || cannot_fail(op))) {
      b.move_here(op);
    }
  }
}

}  // namespace

void hoist_invariants(Builder& b) {
  // Inner loops come first, so that their work can leave the outer ones too.
  for (const Op op : nested_ops(b.program().body())) {
    if (op.is("tensor.while")) hoist_from(b, op);
  }
}

}  // namespace oarlock::passes
