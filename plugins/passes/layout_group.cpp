#include "layout_group.hpp"

#include "axis_ops.hpp"
#include "reshapes.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

double guessed_size(Ints dims) {
  constexpr int64_t kGuessedDim = 16;
  double size = 1;
  for (const int64_t dim : dims)
    size *= static_cast<double>(dim == kUnknownDim ? kGuessedDim : dim);
  return size;
}

double transpose_cost(Ints dims, Ints perm) {
  return moves_data(dims, perm) ? guessed_size(dims) : 0;
}

// The cost of transposing the operand of `transpose` by its permutation and then by `perm`.
double merged_cost(Op transpose, Ints perm) {
  return transpose_cost(transpose.operand(0).dims(), take(perm_of(transpose), perm));
}

double own_cost(Op transpose) {
  return transpose_cost(transpose.operand(0).dims(), perm_of(transpose));
}

Op transpose_before_reshape(Value value) {
  const Op reshape = value.producer("tensor.reshape");
  return reshape ? sole_producer(reshape.operand(0), "tensor.transpose") : Op();
}

// The permutation that `user` applies to its operand, at once or after a reshape.
std::optional<Dims> applied_perm(Op user) {
  if (user.is("tensor.transpose")) return perm_of(user);
  if (!user.is("tensor.reshape")) return {};
  const Op next = user.result().only_user();
  return next.is("tensor.transpose") ? AxisRuns(user).operand_perm(perm_of(next)) : std::nullopt;
}

bool absorbs_transpose(Op user, Ints perm) {
  return user.is("tensor.shape") || (user.is("tensor.matmul") && swaps_last_two(perm));
}

// Softmax is much faster along the last axis. That is worth a little, but less than a transpose.
double softmax_cost(Op op, int64_t last_axis) {
  return op.int_attr("axis") == last_axis ? 0 : guessed_size(op.result().dims()) / 2;
}

void insert_after_definition(Builder& b, Value value) {
  if (const Op producer = value.producer()) return b.insert_after(producer);
  b.insert_at({value.block(), value.block().first()});
}

}  // namespace

// What the change adds. Costs count elements.
struct LayoutGroup::Balance {
  double input_cost = 0;
  double other_cost = 0;
  int input_transposes = 0;
};

LayoutGroup::LayoutGroup(Value value, Block block, const Dims& perm) : block_(block), perm_(perm) {
  if (transpose_of(value)) {
    add_users(value);
  } else {
    add(value.producer());
  }
  for (size_t next = 0; next < members_.size(); ++next) add_operands_and_results(members_[next]);
}

void LayoutGroup::add_users(Value value) {
  for (const Op user : value.users()) {
    if (user.block() != block_ || operand_counts_.contains(user.abi())) continue;
    const auto operands = user.operands().first(permutable_operands(user, perm_));
    if (std::ranges::find(operands, value) != operands.end()) add(user);
  }
}

void LayoutGroup::add(Op op) {
  if (!op || op.block() != block_) return;
  const size_t count = permutable_operands(op, perm_);
  if (count > 0 && operand_counts_.emplace(op.abi(), count).second) members_.push_back(op);
}

void LayoutGroup::add_operands_and_results(Op member) {
  for (const Value operand : permuted_operands(member)) {
    if (!operand || operand.is_constant()) continue;
    const bool has_full_rank = operand.rank() == perm_.size();
    if (has_full_rank) add(operand.producer());
    if (has_full_rank && operand_counts_.contains(operand.producer().abi())) continue;
    if (!permuted_.emplace(operand.abi(), Value()).second) continue;
    inputs_.push_back(operand);
    // A transpose goes only if all its users do without it.
    if (has_full_rank && (transpose_of(operand) || transpose_before_reshape(operand)))
      add_users(operand);
  }
  for (const Value result : member.results()) {
    if (result.rank() == perm_.size()) add_users(result);
  }
}

std::span<const Value> LayoutGroup::permuted_operands(Op op) const {
  const auto found = operand_counts_.find(op.abi());
  return op.operands().first(found == operand_counts_.end() ? 0 : found->second);
}

bool LayoutGroup::is_used_by_member(Value value, Op user) const {
  const auto operands = permuted_operands(user);
  return value.rank() == perm_.size() && std::ranges::find(operands, value) != operands.end();
}

bool LayoutGroup::is_used_only_inside(Value value) const {
  return std::ranges::all_of(value.users(), [&](Op user) {
    return is_used_by_member(value, user) || user.is("tensor.shape");
  });
}

void LayoutGroup::weigh_input(Value input, Balance& balance) const {
  const bool is_only_ours = is_used_only_inside(input);
  if (input.rank() == perm_.size()) {
    if (const Op transpose = transpose_of(input)) {
      // One between two members has another permutation afterwards, but stays.
      if (operand_counts_.contains(transpose.operand(0).producer().abi())) {
        balance.input_cost += is_only_ours ? 0 : guessed_size(input.dims());
        return;
      }
      balance.input_cost +=
          merged_cost(transpose, perm_) - (is_only_ours ? own_cost(transpose) : 0);
      balance.input_transposes += is_identity(take(perm_of(transpose), perm_)) ? 0 : 1;
      balance.input_transposes -= is_only_ours ? 1 : 0;
      return;
    }
    if (const Op transpose = transpose_before_reshape(input); transpose && is_only_ours) {
      if (const std::optional<Dims> perm = AxisRuns(input.producer()).operand_perm(perm_)) {
        balance.input_cost += merged_cost(transpose, *perm) - own_cost(transpose);
        return;
      }
    }
    const auto is_wanted = [&](Op user) {
      return user.is("tensor.transpose") && perm_of(user) == perm_ &&
             !permuted_.contains(user.result().abi());
    };
    if (std::ranges::any_of(input.users(), is_wanted)) return;
  }
  balance.input_cost += transpose_cost(with_rank(input.dims(), perm_.size()), perm_);
  balance.input_transposes += all_equal(input.dims(), 1) ? 0 : 1;
}

void LayoutGroup::weigh_result(Op member, Value result, Balance& balance) const {
  const Dims perm = result_perm(member, perm_);
  const Dims new_dims = take(result.dims(), perm);
  const Dims back = inverse(perm);
  bool needs_old_order = false;
  std::vector<Dims> applied;
  for (const Op user : result.users()) {
    if (is_used_by_member(result, user) || absorbs_transpose(user, back)) continue;
    if (user.is("tensor.transpose") && is_used_only_inside(user.result())) continue;
    const std::optional<Dims> next = applied_perm(user);
    needs_old_order |= !next;
    if (!next || std::ranges::find(applied, *next) != applied.end()) continue;
    applied.push_back(*next);
    balance.other_cost +=
        transpose_cost(new_dims, take(back, *next)) - transpose_cost(result.dims(), *next);
  }
  if (needs_old_order) balance.other_cost += transpose_cost(new_dims, back);
}

bool LayoutGroup::is_worth_changing() const {
  Balance balance;
  for (const Value input : inputs_) weigh_input(input, balance);
  for (const Op member : members_) {
    for (const Value result : member.results()) weigh_result(member, result, balance);
    if (member.is("tensor.softmax")) {
      balance.other_cost +=
          softmax_cost(member, perm_.back()) - softmax_cost(member, std::ssize(perm_) - 1);
    }
  }
  const double total = balance.input_cost + balance.other_cost;
  return total < 0 || (total == 0 && balance.input_cost <= 0 && balance.input_transposes < 0);
}

std::vector<Op> LayoutGroup::transposed_inputs() const {
  std::vector<Op> found;
  const Dims back = inverse(perm_);
  for (const Value input : inputs_) {
    if (const Op op = transpose_of(input); op && perm_of(op) == back) found.push_back(op);
  }
  return found;
}

std::vector<Op> LayoutGroup::transposed_results() const {
  std::vector<Op> found;
  for (const Op member : members_) {
    for (const Op user : member.result().users()) {
      if (user.is("tensor.transpose") && perm_of(user) == perm_) found.push_back(user);
    }
  }
  return found;
}

void LayoutGroup::change(Builder& b) {
  std::ranges::sort(members_, [](Op first, Op second) { return first.precedes(second); });
  // A member's result of lower rank can be another member's input. It is read in its old order.
  for (const Value input : inputs_) {
    insert_after_definition(b, input);
    permuted_[input.abi()] = permuted_operand(b, input, perm_);
  }

  std::vector<Op> clones;
  for (const Op member : members_) {
    b.insert_before(member);
    b.set_location(member.location());
    Values operands;
    for (const Value operand : permuted_operands(member)) {
      const auto found = permuted_.find(operand.abi());
      operands.push_back(found != permuted_.end() ? found->second
                                                  : permuted_operand(b, operand, perm_));
    }
    const Op clone = clones.emplace_back(clone_permuted(b, member, operands, perm_));
    for (size_t i = 0; i < member.results().size(); ++i) {
      permuted_.emplace(member.result(i).abi(), clone.result(i));
    }
  }

  // Backwards, so that what still uses a member's result is outside the group.
  for (size_t index = members_.size(); index-- > 0;) {
    const Op member = members_[index];
    if (member.is_erased()) continue;
    b.insert_before(member);
    b.set_location(member.location());
    const Dims back = inverse(result_perm(member, perm_));
    for (size_t i = 0; i < member.results().size(); ++i) {
      if (member.result(i).use_count() == 0) continue;
      b.replace_uses(member.result(i), transposed(b, clones[index].result(i), back));
    }
    erase_if_unused(b, member);
  }
}

}  // namespace oarlock::passes
