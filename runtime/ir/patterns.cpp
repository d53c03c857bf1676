#include "ir/patterns.hpp"

#include <ranges>

namespace oarlock::ir {
namespace {

// Far above what patterns that make progress need, and low enough to end a cycle in seconds.
constexpr size_t kRewritesPerOp = 100;
constexpr size_t kSpareRewrites = 20000;

// What a pass finds out about sizes may not fit in a region that no run enters. Only a run that
// does enter it fails, as it would without passes.
void refresh_or_defer_error(Builder& builder, Operation& op) {
  try {
    builder.refresh(op);
  } catch (const sdk::Error& error) {
    if (op.block == builder.program.body) throw;
    std::vector<const Type*> types;
    for (const Value* result : op.results) types.push_back(result->type);
    const Attribute* message = op.context->string(error.what());
    builder.point = {op.block, &op};
    builder.replace(
        op, builder.create({"builtin.fail", {}, {{to_abi("message"), message}}, types})->results);
  }
}

void drain(Builder& builder, std::vector<Operation*>& stack, oar_rewrite_fn pattern, void* data) {
  std::vector<Operation*>& touched = *builder.touched;
  size_t rewrites_left = kSpareRewrites + kRewritesPerOp * touched.size();
  for (;;) {
    // What an edit made is visited next, in the order of making.
    for (Operation* op : std::views::reverse(touched)) {
      if (!std::exchange(op->is_queued, true)) stack.push_back(op);
    }
    touched.clear();
    if (stack.empty()) return;
    Operation& op = *stack.back();
    stack.pop_back();
    op.is_queued = false;
    if (op.info.is_erased) continue;
    if (op.is_dead()) {
      builder.erase(op);
      continue;
    }
    refresh_or_defer_error(builder, op);
    if (op.info.is_erased) continue;
    const size_t touched_by_refresh = touched.size();
    builder.rewrite(op, pattern, data);
    if (touched.size() > touched_by_refresh && --rewrites_left == 0)
      raise(OAR_ERROR_INTERNAL, cat("its patterns never stop rewriting ", op.describe()));
  }
}

}  // namespace

void apply_patterns(Builder& builder, oar_rewrite_fn pattern, void* data) {
  require(!builder.touched, "a pattern cannot apply patterns");
  std::vector<Operation*> touched;
  std::vector<Operation*> stack;
  builder.program.body->walk([&](Operation& op) { touched.push_back(&op); });
  builder.touched = &touched;
  oar_error* error = guard([&] { drain(builder, stack, pattern, data); });
  builder.touched = nullptr;
  for (Operation* op : stack) op->is_queued = false;
  check(error);
}

}  // namespace oarlock::ir
