#include "exec/schedule.hpp"

#include <map>

#include "exec/segments.hpp"

namespace oarlock::exec {
namespace {

struct Shared {
  const Placements& placements;
  const Backend& chosen;
  size_t& segment_count;
  std::unordered_map<const Value*, Variable> uploaded;
};

class RoutineBuilder {
 public:
  RoutineBuilder(const Block& block, Shared& shared, bool is_resident = false)
      : block_(block), shared_(shared), is_resident_(is_resident) {}

  Routine build() {
    for (const Value* argument : block_.arguments) add_given(argument);
    for (const Operation* op = block_.first; op; op = op->next) {
      if (op->record == builtin().input) add_given(op->results[0]);
    }
    routine_.argument_count = routine_.given.size();
    // All slots but those of results come first, so that each segment's are consecutive.
    block_.walk([&](const Operation& op) { add_outer_values(op); });
    for (const Operation* op = block_.first; op; op = op->next) {
      if (op->record == builtin().output || op->record == builtin().yield) {
        for (const Value* value : op->operands)
          routine_.results.push_back(slot_in(is_resident_, value, *op));
      } else if (shared_.placements.contains(op)) {
        add_step(*op, shared_.placements.at(op));
      }
    }
    cut_into_segments(routine_, block_.parent != nullptr, shared_.segment_count);
    return std::move(routine_);
  }

  std::vector<const Value*> captured;

 private:
  static bool is_constant(const Value* value) {
    return value->producer && value->producer->record == builtin().constant;
  }

  bool is_outside(const Value* value) const {
    const Block* home = value->block();
    while (home && home != &block_) home = home->parent ? home->parent->block : nullptr;
    return home == nullptr;
  }

  int32_t add_slot(const Value* value, bool on_device) {
    routine_.slots.push_back({value->type, on_device});
    return slots_[{value, on_device}] = static_cast<int32_t>(routine_.slots.size() - 1);
  }

  void add_given(const Value* value) { routine_.given.push_back(add_slot(value, is_resident_)); }

  void add_outer_values(const Operation& op) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Value* value = op.operands[i];
      if (value && is_constant(value)) {
        if (op.block == &block_) add_constant(value, wants_device(op, i));
      } else if (value && !slots_.contains({value, false}) && is_outside(value)) {
        captured.push_back(value);
        add_given(value);
      }
    }
  }

  void add_constant(const Value* value, bool on_device) {
    if (slots_.contains({value, on_device})) return;
    Slot& slot = routine_.slots[add_slot(value, on_device)];
    slot.is_constant = true;
    slot.constant = on_device ? upload(*value) : value->constant;
  }

  Variable upload(const Value& value) {
    Variable& uploaded = shared_.uploaded[&value];
    if (!uploaded) uploaded = shared_.chosen.copy(value.constant.tensor(), false);
    return uploaded;
  }

  Access access_of(const Operation& op, size_t operand) const {
    const Placed& placed = shared_.placements.at(&op);
    const OperandSpec& spec = op.record->signature.operand(operand);
    if (spec.only_shape_is_read || (placed.kernel->operand_flags[operand] & OAR_OPERAND_PACKED))
      return Access::kShapeOnly;
    return spec.contents_give_shape || placed.is_shape_arithmetic ? Access::kWhilePlanning
                                                                  : Access::kElements;
  }

  bool wants_device(const Operation& op, size_t operand) const {
    const auto placed = shared_.placements.find(&op);
    if (placed == shared_.placements.end()) return false;
    const Kernel& kernel = *placed->second.kernel;
    return !kernel.backend.is_host() && !(kernel.operand_flags[operand] & OAR_OPERAND_ON_HOST) &&
           access_of(op, operand) == Access::kElements && op.operands[operand]->type->is_tensor();
  }

  // Copies the value over if it is only on the other side.
  int32_t slot_in(bool on_device, const Value* value, const Operation& user) {
    if (const auto found = slots_.find({value, on_device}); found != slots_.end())
      return found->second;
    const int32_t source = slots_.at({value, !on_device});
    const int32_t copy = add_slot(value, on_device);
    routine_.steps.push_back({&user, nullptr, {{source, Access::kElements}}, copy, 1});
    return copy;
  }

  void add_step(const Operation& op, const Placed& placed) {
    Step step{&op, &placed};
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Value* value = op.operands[i];
      const Access access = value ? access_of(op, i) : Access::kShapeOnly;
      const bool on_device =
          access == Access::kShapeOnly ? !slots_.contains({value, false}) : wants_device(op, i);
      step.operands.push_back({value ? slot_in(on_device, value, op) : kNone, access});
    }
    for (const Region* region : regions_that_run(op)) {
      RoutineBuilder inner(*region, shared_);
      step.regions.push_back(inner.build());
      std::vector<int32_t>& captures = step.captures.emplace_back();
      for (const Value* value : inner.captured) captures.push_back(slot_in(false, value, op));
    }
    step.is_dynamic = has_dynamic_results(op);
    step.first_result = static_cast<int32_t>(routine_.slots.size());
    step.result_count = static_cast<int32_t>(op.results.size());
    for (const Value* result : op.results)
      add_slot(result, !placed.kernel->backend.is_host() && result->type->is_tensor());
    routine_.steps.push_back(std::move(step));
  }

  const Block& block_;
  Shared& shared_;
  bool is_resident_;
  Routine routine_;
  std::map<std::pair<const Value*, bool>, int32_t> slots_;
};

}  // namespace

Schedule::Schedule(const Program& program, const Placements& placements, const Backend& chosen) {
  Shared shared{placements, chosen, segment_count};
  main = RoutineBuilder(*program.body, shared).build();
  if (!chosen.is_host()) resident = RoutineBuilder(*program.body, shared, true).build();
}

}  // namespace oarlock::exec
