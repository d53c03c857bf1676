#include "ir/patterns.hpp"

#include <algorithm>
#include <ranges>

namespace oarlock::ir {
namespace {

// Far above what patterns that make progress need, and low enough to end a cycle in seconds.
constexpr size_t kRewritesPerOp = 100;
constexpr size_t kSpareRewrites = 20000;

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
    builder.refresh(op);
    const size_t touched_by_refresh = touched.size();
    builder.rewrite(op, pattern, data);
    if (touched.size() > touched_by_refresh && --rewrites_left == 0) {
      raise(OAR_ERROR_INTERNAL, cat("its patterns never stop rewriting ", op.describe()));
    }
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
