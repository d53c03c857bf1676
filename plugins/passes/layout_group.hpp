// Connected operations that can change the order of their axes together.
#pragma once

#include <unordered_map>

#include "rewriting.hpp"

namespace oarlock::passes {

// Such a change puts a transpose on every edge that enters or leaves the group, and cancels those
// that are there already. So a residual stage or a feature pyramid is judged as a whole, although
// moving any one of its transposes would gain nothing.
class LayoutGroup {
 public:
  // The group around `value` that could work on its operands transposed by `perm`.
  LayoutGroup(Value value, Block block, const Dims& perm);

  // Whether fewer elements would be transposed; or as many, but later, where more may cancel.
  bool is_worth_changing() const;
  void change(Builder& b);
  // The transposes on its edges that the change would cancel.
  std::vector<Op> transposed_inputs() const;
  std::vector<Op> transposed_results() const;

 private:
  struct Balance;

  void add(Op op);
  void add_users(Value value);
  void add_operands_and_results(Op member);
  // The operands of a member that take part; none for any other operation.
  std::span<const Value> permuted_operands(Op op) const;
  bool is_used_by_member(Value value, Op user) const;
  bool is_used_only_inside(Value value) const;
  void weigh_input(Value input, Balance& balance) const;
  void weigh_result(Op member, Value result, Balance& balance) const;

  Block block_;
  Dims perm_;
  std::vector<Op> members_;
  std::unordered_map<const oar_op*, size_t> operand_counts_;
  Values inputs_;
  // For each input and each member's result; filled in by `change`.
  std::unordered_map<const oar_value*, Value> permuted_;
};

}  // namespace oarlock::passes
