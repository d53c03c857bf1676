// Decides constant conditions, and drops the values that a branch or a loop passes on for nothing.
#include "passes.hpp"

namespace oarlock::passes {
namespace {

Values operands_of(Op op) { return {op.operands().begin(), op.operands().end()}; }

// Moves all but the yield to the insertion point.
void move_contents(Builder& b, Block block) {
  for (const Op op : block.ops()) {
    if (op != block.last()) b.move_here(op);
  }
}

Values picked(std::span<const Value> values, const std::vector<size_t>& indices) {
  Values result;
  for (const size_t index : indices) result.push_back(values[index]);
  return result;
}

// Replaces `op` by one that gives only its results `kept`.
void replace_by_fewer(Builder& b, Op op, const std::vector<size_t>& kept, ValueList operands,
                      const std::vector<Block>& regions) {
  std::vector<Type> types;
  for (const size_t index : kept) types.push_back(op.result(index).type());
  const Op smaller = b.create_typed(op.name(), operands, attrs_of(op), types, regions);
  Values results(op.results().size());
  for (size_t i = 0; i < kept.size(); ++i) results[kept[i]] = smaller.result(i);
  b.replace(op, results);
}

// An `if` that only picks between small values. A `select` spares the run two regions.
bool is_plain_choice(Op op) {
  constexpr int64_t kMostElements = 64;
  for (const size_t index : {0, 1}) {
    for (Op inner = op.region(index).first(); inner.next(); inner = inner.next()) {
      if (!inner.is("builtin.constant")) return false;
    }
  }
  return all_equal(op.operand(0).dims(), 1) && std::ranges::all_of(op.results(), [&](Value result) {
           return result.type().is_tensor() && result.rank() >= op.operand(0).rank() &&
                  !contains(result.dims(), kUnknownDim) &&
                  element_count(result.dims()) <= kMostElements;
         });
}

void replace_by_selects(Builder& b, Op op) {
  move_contents(b, op.region(0));
  move_contents(b, op.region(1));
  Values results;
  for (size_t i = 0; i < op.results().size(); ++i) {
    results.push_back(b("tensor.select", {op.operand(0), op.region(0).last().operand(i),
                                          op.region(1).last().operand(i)}));
  }
  b.replace(op, results);
}

bool simplify_if(Builder& b, Op op) {
  if (const std::optional<double> condition = scalar_of(op.operand(0))) {
    const Block taken = op.region(*condition != 0 ? 0 : 1);
    move_contents(b, taken);
    b.replace(op, operands_of(taken.last()));
    return true;
  }
  if (is_plain_choice(op)) {
    replace_by_selects(b, op);
    return true;
  }
  std::vector<size_t> kept;
  for (size_t i = 0; i < op.results().size(); ++i) {
    const Value first = op.region(0).last().operand(i);
    if (op.result(i).use_count() > 0 && first == op.region(1).last().operand(i)) {
      b.replace_uses(op.result(i), first);
    }
    if (op.result(i).use_count() > 0) kept.push_back(i);
  }
  if (kept.size() == op.results().size()) return false;
  std::vector<Block> regions;
  for (const size_t index : {0, 1}) {
    const Op yield = regions.emplace_back(b.take_region(op, index)).last();
    set_operands(b, yield, picked(yield.operands(), kept));
  }
  replace_by_fewer(b, op, kept, op.operands(), regions);
  return true;
}

bool simplify_while(Builder& b, Op op) {
  const Values initial(op.operands().begin() + 1, op.operands().end());
  if (scalar_of(op.operand(0)) == 0.0) {
    b.replace(op, initial);
    return true;
  }
  const Block body = op.region(0);
  const Op yield = body.last();
  std::vector<size_t> kept;
  for (size_t i = 0; i < initial.size(); ++i) {
    const Value argument = body.arguments()[i];
    if (yield.operand(i + 1) == argument || yield.operand(i + 1) == initial[i]) {
      b.replace_uses(argument, initial[i]);
      b.replace_uses(op.result(i), initial[i]);
    }
    if (argument.use_count() + op.result(i).use_count() > 0) kept.push_back(i);
  }
  if (kept.size() == initial.size()) return false;

  const Block smaller = b.new_region();
  for (const Value argument : picked(body.arguments(), kept)) {
    b.replace_uses(argument, b.add_argument(smaller, argument.type()));
  }
  const auto with_condition = [&](Op carrier) {
    Values values = picked(carrier.operands().subspan(1), kept);
    values.insert(values.begin(), carrier.operand(0));
    return values;
  };
  b.insert_at_end(smaller);
  move_contents(b, body);
  b.create("builtin.yield", with_condition(yield));
  b.insert_before(op);
  replace_by_fewer(b, op, kept, with_condition(op), {smaller});
  return true;
}

}  // namespace

bool simplify_control_flow(Builder& b, Op op) {
  if (op.is("tensor.if")) return simplify_if(b, op);
  return op.is("tensor.while") && simplify_while(b, op);
}

}  // namespace oarlock::passes
