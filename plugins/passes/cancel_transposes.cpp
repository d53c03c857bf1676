#include <unordered_set>

#include "layout_group.hpp"
#include "passes.hpp"
#include "transpose_motion.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

// One walk over the program that changes each group that is worth it.
class GroupSweep {
 public:
  bool run(Builder& b) {
    bool has_changed = false;
    for (const Op op : nested_ops(b.program().body())) {
      if (op.is_erased() || !op.is("tensor.transpose") || transpose_of(op.operand(0))) continue;
      const Dims perm = perm_of(op);
      has_changed |=
          (!refused_after_.contains(op.abi()) && try_group(b, op, op.result(), inverse(perm))) ||
          (!refused_before_.contains(op.abi()) && try_group(b, op, op.operand(0), perm));
    }
    return has_changed;
  }

 private:
  bool try_group(Builder& b, Op transpose, Value value, const Dims& perm) {
    LayoutGroup group(value, transpose.block(), perm);
    if (group.is_worth_changing()) {
      group.change(b);
      return true;
    }
    for (const Op edge : group.transposed_inputs()) refused_after_.insert(edge.abi());
    for (const Op edge : group.transposed_results()) refused_before_.insert(edge.abi());
    return false;
  }

  // These would only find a group again that was refused.
  std::unordered_set<const oar_op*> refused_after_;
  std::unordered_set<const oar_op*> refused_before_;
};

// Transposes of one value by one permutation must be one operation, for its cost to count once.
bool merge_with_twin(Builder& b, Op transpose) {
  constexpr size_t kMostUses = 64;
  const Value x = transpose.operand(0);
  if (x.use_count() == 1 || x.use_count() > kMostUses) return false;
  for (const Op twin : x.users()) {
    if (twin == transpose || !twin.is("tensor.transpose") || twin.block() != transpose.block() ||
        twin.attr("perm") != transpose.attr("perm")) {
      continue;
    }
    const bool is_first = transpose.precedes(twin);
    replace(b, is_first ? twin : transpose, (is_first ? transpose : twin).result());
    return true;
  }
  return false;
}

// Moving or weighing a transpose that its users are about to absorb would be a mistake.
bool offer_to_users(Builder& b, Op transpose) {
  bool is_taken = false;
  for (const Op user : transpose.result().users()) {
    if (user.is_erased() || user.block() != transpose.block() ||
        !(user.is("tensor.transpose") || user.is("tensor.shape") || user.is("tensor.matmul"))) {
      continue;
    }
    b.insert_before(user);
    b.set_location(user.location());
    is_taken |= simplify_movement(b, user);
  }
  if (!transpose.is_erased()) b.insert_before(transpose);
  b.set_location(transpose.location());
  return is_taken;
}

bool rewrite_locally(Builder& b, Op op) {
  if (simplify(b, op)) return true;
  return op.is("tensor.transpose") &&
         (offer_to_users(b, op) || merge_with_twin(b, op) || move_transpose(b, op));
}

}  // namespace

void cancel_transposes(Builder& b) {
  // Most networks need one round, and a run of channel shuffles one for each. The limit keeps the
  // pass linear in the size of any program.
  constexpr int kMostRounds = 32;
  int round = 0;
  // Groups are weighed only when every transpose that can cancel by itself has done so.
  do {
    rewrite_everywhere(b, rewrite_locally);
  } while (++round <= kMostRounds && GroupSweep().run(b));
  log(OAR_LOG_DEBUG, "transposes settled in round ", round);
}

}  // namespace oarlock::passes
