#include <unordered_set>

#include "layout_group.hpp"
#include "passes.hpp"
#include "transpose_motion.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

class GroupSearch {
 public:
  explicit GroupSearch(size_t op_count) : visits_left_(kVisitsPerOp * op_count) {}

  void change_group_next_to(Builder& b, Op transpose) {
    const Dims perm = perm_of(transpose);
    if (!try_group(b, transpose, transpose.result(), inverse(perm), refused_after_)) {
      try_group(b, transpose, transpose.operand(0), perm, refused_before_);
    }
  }

 private:
  // Real networks need under three. The limit keeps the pass linear on any other.
  static constexpr size_t kVisitsPerOp = 32;

  using Transposes = std::unordered_set<const oar_op*>;

  bool try_group(Builder& b, Op transpose, Value value, const Dims& perm,
                 const Transposes& refused) {
    if (visits_left_ == 0 || value.is_constant() || refused.contains(transpose.abi())) return false;
    LayoutGroup group(value, transpose.block(), perm);
    if (group.size() == 0) return false;
    visits_left_ -= std::min(visits_left_, group.size());
    if (group.is_worth_changing()) {
      group.change(b);
      return true;
    }
    for (const Op edge : group.transposed_inputs()) refused_after_.insert(edge.abi());
    for (const Op edge : group.transposed_results()) refused_before_.insert(edge.abi());
    return false;
  }

  size_t visits_left_;
  // These would only find a group again that was refused. A new transpose tries anew.
  Transposes refused_after_;
  Transposes refused_before_;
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
    if (user.is_erased() ||
        !(user.is("tensor.transpose") || user.is("tensor.shape") || user.is("tensor.matmul"))) {
      continue;
    }
    b.insert_before(user);
    is_taken |= simplify_movement(b, user);
  }
  if (!transpose.is_erased()) b.insert_before(transpose);
  return is_taken;
}

bool rewrite_locally(Builder& b, Op op) {
  if (simplify(b, op)) return true;
  return op.is("tensor.transpose") &&
         (offer_to_users(b, op) || merge_with_twin(b, op) || move_transpose(b, op));
}

}  // namespace

void cancel_transposes(Builder& builder) {
  // Most transposes meet their inverse on a straight path. Groups are smaller without those.
  builder.apply_patterns(rewrite_locally);
  GroupSearch search(nested_ops(builder.program().body()).size());
  builder.apply_patterns([&](Builder& b, Op op) {
    if (!rewrite_locally(b, op) && op.is("tensor.transpose")) search.change_group_next_to(b, op);
  });
}

}  // namespace oarlock::passes
