// Gathers connected elementwise operations into cpu.elementwise.
#include <algorithm>

#include "general/chain.hpp"
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

// Operations in program order, of which only the last is used from outside.
class Group {
 public:
  explicit Group(sdk::Op root) : ops_{root} {}

  bool absorb_a_producer() {
    if (ops_.size() == Formula::kMaxSteps) return false;
    for (const sdk::Value input : inputs()) {
      if (!can_absorb(input)) continue;
      const sdk::Op producer = input.producer();
      const auto next =
          std::ranges::find_if(ops_, [&](sdk::Op op) { return producer.precedes(op); });
      const auto place = ops_.insert(next, producer);
      if (inputs().size() <= Formula::kMaxInputs) return true;
      ops_.erase(place);
    }
    return false;
  }

  void fuse(sdk::Builder& builder) const {
    if (ops_.size() == 1) return;
    const sdk::Values operands = inputs();
    sdk::Values values = operands;
    Chain chain{static_cast<int>(values.size())};
    for (const sdk::Op op : ops_) {
      Link link = *link_for(op);
      for (size_t i = 0; i < op.operands().size(); ++i) {
        link.operands[i] =
            static_cast<int>(std::ranges::find(values, op.operand(i)) - values.begin());
      }
      chain.links.push_back(link);
      values.push_back(op.result());
    }
    const sdk::Op root = ops_.back();
    builder.insert_before(root);
    builder.set_location(root.location());
    builder.replace(root, builder("cpu.elementwise", operands, {{"steps", print_chain(chain)}}));
    for (size_t i = ops_.size() - 1; i-- > 0;) builder.erase(ops_[i]);
  }

 private:
  bool contains(sdk::Op op) const { return std::ranges::find(ops_, op) != ops_.end(); }

  sdk::Values inputs() const {
    sdk::Values values;
    for (const sdk::Op op : ops_) {
      for (const sdk::Value operand : op.operands()) {
        if (contains(operand.producer()) || std::ranges::find(values, operand) != values.end()) {
          continue;
        }
        values.push_back(operand);
      }
    }
    return values;
  }

  // A value that is broadcast stays outside, or it would be computed again for each copy.
  bool can_absorb(sdk::Value value) const {
    const sdk::Op root = ops_.back();
    return value.use_count() <= 3 * ops_.size() && link_for(value.producer()) &&
           value.block() == root.block() && sdk::equal(value.dims(), root.result().dims()) &&
           std::ranges::all_of(value.users(), [&](sdk::Op user) { return contains(user); });
  }

  std::vector<sdk::Op> ops_;
};

void fuse_block(sdk::Builder& builder, sdk::Block block) {
  const std::vector<sdk::Op> ops = block.ops();
  for (size_t index = ops.size(); index-- > 0;) {
    const sdk::Op op = ops[index];
    if (op.is_erased()) continue;
    for (size_t i = 0; i < op.region_count(); ++i) fuse_block(builder, op.region(i));
    if (!link_for(op)) continue;
    Group group(op);
    while (group.absorb_a_producer()) {
    }
    group.fuse(builder);
  }
}

}  // namespace

void add_elementwise_fusion(sdk::Registrar& registrar) {
  registrar.add_pass({
      .name = "cpu-fuse-elementwise",
      .doc = "Runs connected elementwise operators in one sweep over memory.",
      .stage = OAR_STAGE_BACKEND,
      .order = kElementwiseFusionOrder,
      .backend = "cpu",
      .run = [](sdk::Builder& builder) { fuse_block(builder, builder.program().body()); },
  });
}

}  // namespace oarlock::cpu
