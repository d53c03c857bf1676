// Gathers connected elementwise operations on f32 and bool into formulas.
#include <algorithm>

#include "ops/functions.hpp"
#include "passes/fusions.hpp"

namespace oarlock::gpu {
namespace {

using sdk::Op;
using sdk::Value;

bool can_be_a_step(Op op) {
  const std::optional<Step> step = step_of(op);
  const auto is_held = [](Value value) {
    return value.dtype() == DType::kF32 || value.dtype() == DType::kBool;
  };
  if (!step || !is_held(op.result()) || !std::ranges::all_of(op.operands(), is_held)) return false;
  // A formula holds truth values as 0 and 1, which these would leave.
  const Opcode opcode = step->function->opcode;
  return op.result().dtype() == DType::kF32 || (opcode != Opcode::kAdd && opcode != Opcode::kSub);
}

// Operations in program order, of which only the last is used by others.
struct Cluster {
  std::vector<Op> ops;

  bool holds(Op op) const { return std::ranges::count(ops, op) > 0; }

  sdk::Values inputs() const {
    sdk::Values found;
    for (const Op op : ops) {
      for (const Value value : op.operands()) {
        if (!holds(value.producer()) && std::ranges::count(found, value) == 0)
          found.push_back(value);
      }
    }
    return found;
  }

  std::vector<Step> steps() const {
    sdk::Values values = inputs();
    std::vector<Step> all;
    for (const Op op : ops) {
      for (int64_t& operand : all.emplace_back(*step_of(op)).operands) {
        operand = std::ranges::find(values, op.operand(operand)) - values.begin();
      }
      values.push_back(op.result());
    }
    return all;
  }

  // Even a value that is broadcast comes in: computing it again costs less than a launch.
  bool grow() {
    for (const Value value : inputs()) {
      const Op producer = value.producer();
      if (!can_be_a_step(producer) || producer.block() != ops.back().block() ||
          !std::ranges::all_of(value.users(), [&](Op user) { return holds(user); })) {
        continue;
      }
      Cluster larger = *this;
      const auto is_later = [&](Op op) { return producer.precedes(op); };
      larger.ops.insert(std::ranges::find_if(larger.ops, is_later), producer);
      if (!compile_formula(larger.inputs().size(), larger.steps())) continue;
      *this = std::move(larger);
      return true;
    }
    return false;
  }
};

void replace_cluster(sdk::Builder& builder, const Cluster& cluster, const std::string& fused) {
  const Op last = cluster.ops.back();
  std::vector<sdk::Attr> steps;
  for (const Step& step : cluster.steps()) steps.push_back(step_attr(builder, step));
  builder.insert_before(last);
  builder.set_location(last.location());
  const sdk::Type to = builder.tensor_type(last.result().dtype());
  builder.replace(last, builder(fused, cluster.inputs(), {{"steps", steps}, {"to", to}}));
  std::for_each(cluster.ops.rbegin() + 1, cluster.ops.rend(), [&](Op op) { builder.erase(op); });
}

// Backwards, so that each cluster starts from the end of its chain.
void fuse_block(sdk::Builder& builder, sdk::Block block, const std::string& fused) {
  std::vector<Op> ops = block.ops();
  std::ranges::reverse(ops);
  for (const Op op : ops) {
    if (op.is_erased()) continue;
    for (size_t i = 0; i < op.region_count(); ++i) fuse_block(builder, op.region(i), fused);
    if (!can_be_a_step(op)) continue;
    Cluster cluster{{op}};
    while (cluster.grow()) {
    }
    if (cluster.ops.size() > 1) replace_cluster(builder, cluster, fused);
  }
}

}  // namespace

void fuse_elementwise(sdk::Builder& builder, const std::string& fused) {
  fuse_block(builder, builder.program().body(), fused);
}

}  // namespace oarlock::gpu
