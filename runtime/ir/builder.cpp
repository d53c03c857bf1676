#include "ir/builder.hpp"

#include <algorithm>

#include "ir/inference.hpp"

using namespace oarlock;
using namespace oarlock::ir;

namespace {

// Sorts by name. Of two with one name the later counts.
void complete_attrs(Operation& op) {
  const auto name_of_attr = [](const oar_named_attr& attr) { return from_abi(attr.name); };
  for (oar_named_attr& attr : op.attrs) {
    require(attr.value, "the attribute '", name_of_attr(attr), "' has no value");
    if (!op.record) attr.name = to_abi(op.context->intern(name_of_attr(attr)));
  }
  std::ranges::reverse(op.attrs);
  if (op.attrs.size() > 1) std::ranges::stable_sort(op.attrs, {}, name_of_attr);
  op.attrs.erase(std::ranges::unique(op.attrs, {}, name_of_attr).begin(), op.attrs.end());
  if (op.record) {
    op.record->signature.complete_attrs(*op.context, op.attrs);
    std::ranges::sort(op.attrs, {}, name_of_attr);
  }
  op.update_info();
}

void check_alive(const Value* value) {
  require(!value || !value->producer || !value->producer->info.is_erased,
          "an operand comes from an erased operation");
}

void check_alive(const Operation& op) {
  if (op.info.is_erased)
    raise(OAR_ERROR_INTERNAL, cat(op.describe(), " is edited after it was erased"));
}

void complete_operands(const Operation& op, std::vector<Value*>& values) {
  if (op.record) op.record->signature.complete_operands(values);
  for (const Value* value : values) check_alive(value);
}

void adopt_regions(Operation& op, std::vector<Region*> regions) {
  require(!op.record || regions.size() == op.record->signature.region_count, "cannot have ",
          regions.size(), " regions");
  for (Region* region : regions) {
    require(region && !region->parent, "a region is missing, or belongs to another operation");
    require(region->nesting < kMaxNesting, "regions nest deeper than the limit of ", kMaxNesting);
    require(!op.record || (region->last && region->last->record == builtin().yield),
            "a region does not end in builtin.yield");
  }
  op.regions = std::move(regions);
  for (Region* region : op.regions) region->parent = &op;
}

}  // namespace

Operation* oar_builder::create(OpDescription description) {
  Operation& op = *program.new_op();
  op.record = find_op(description.name);
  op.info.name = to_abi(op.record ? op.record->name : program.context->intern(description.name));
  op.info.location = to_abi(location);
  op.info.is_registered = op.record != nullptr;
  op.info.traits = op.record ? op.record->def.traits : 0;
  op.lowering_depth = lowering_depth;
  op.attrs = std::move(description.attrs);
  try {
    complete_attrs(op);
    complete_operands(op, description.operands);
    adopt_regions(op, std::move(description.regions));
    op.set_operands(description.operands);
    if (description.result_types) {
      if (op.record) op.record->signature.check_result_count(description.result_types->size());
      for (const Type* type : *description.result_types) program.add_result(op, type);
      op.is_stale = true;
    } else {
      infer_new_results(*this, op);
    }
    if (op.record == builtin().get_parameter) peek_at_parameter(*this, op);
  } catch (sdk::Error& error) {
    // The caller may go on, and may use the regions again.
    op.set_operands({});
    for (Region* region : op.regions) region->parent = nullptr;
    error.add_context(op.describe());
    throw;
  }
  insert(op);
  return &op;
}

Value* oar_builder::create_constant(Variable tensor) {
  require(tensor && tensor.is_tensor() && tensor.tensor().abi()->device.type == OAR_DEVICE_HOST,
          "a constant is a tensor in host memory");
  const Type* type = program.context->tensor_type(tensor.tensor().dtype(), tensor.tensor().dims());
  Value* value = create({.name = builtin().constant->name, .result_types = {{type}}})->results[0];
  value->set_constant(std::move(tensor));
  return value;
}

void oar_builder::insert(Operation& op) {
  while (point.before && point.before->info.is_erased) point.before = point.before->next;
  point.block->insert(&op, point.before);
  touch(&op);
  if (op.record == builtin().yield && op.block->parent) mark_stale(*op.block->parent);
}

Region* oar_builder::take_region(Operation& op, size_t index) {
  require(index < op.regions.size(), op.describe(), " has no region ", index);
  Region* region = std::exchange(op.regions[index], program.new_block());
  op.regions[index]->parent = &op;
  region->parent = nullptr;
  return region;
}

void oar_builder::replace(Operation& op, std::span<Value* const> values) {
  if (&op == trial) {
    trial_results.emplace(values.begin(), values.end());
    return;
  }
  check_alive(op);
  const ShortList<Value*, 4> kept(values.begin(),
                                  values.end());  // They may be `op`'s own operands.
  for (Value* result : op.results) {
    if (result->uses.empty()) continue;
    if (result->index >= kept.size() || !kept[result->index]) {
      const bool is_named = op.record && result->index < op.record->signature.results.size();
      unsupported("its result ",
                  is_named ? op.record->signature.results[result->index] : cat(result->index),
                  " is used, and cannot be computed");
    }
    replace_uses(*result, *kept[result->index]);
  }
  erase(op);
}

void oar_builder::replace_uses(Value& value, Value& replacement) {
  check_alive(&replacement);
  if (&value == &replacement) return;
  // The replacement may be computed from the value itself.
  for (const Use use : decltype(value.uses)(value.uses)) {
    if (use.user == replacement.producer) continue;
    use.user->set_operand(use.operand, &replacement);
    mark_stale(*use.user);
  }
  touch(value.producer);
  touch(replacement.producer);
}

void oar_builder::erase(Operation& op) {
  if (&op == trial) return replace(op, {});
  check_alive(op);
  for (const Value* result : op.results) {
    require(result->uses.empty(), op.describe(), " cannot be erased while its result is used");
  }
  op.block->unlink(&op);
  discard(op);
}

void oar_builder::discard(Operation& op) {
  for (const Region* region : op.regions) {
    for (Operation* inner = region->last; inner; inner = inner->previous) discard(*inner);
  }
  op.info.is_erased = 1;
  ++edit_count;
  touch_producers(op);
  for (size_t i = 0; i < op.operands.size(); ++i) op.set_operand(i, nullptr);
  for (Value* result : op.results) result->constant = {};
  op.regions.clear();
  op.update_info();
}

void oar_builder::erase_dead(Block& block) {
  for (Operation* op = block.last; op; op = op->previous) {
    if (op->is_dead()) erase(*op);
    for (Region* region : op->regions) erase_dead(*region);
  }
}

void oar_builder::move(Operation& op) {
  check_alive(op);
  while (point.before && point.before->info.is_erased) point.before = point.before->next;
  if (point.before == &op) return;
  op.block->unlink(&op);
  insert(op);
}

void oar_builder::set_operands(Operation& op, std::vector<Value*> values) {
  check_alive(op);
  with_context([&] { return op.describe(); }, [&] { complete_operands(op, values); });
  touch_producers(op);
  op.set_operands(values);
  mark_stale(op);
}

void oar_builder::set_attr(Operation& op, oar_named_attr attr) {
  check_alive(op);
  Operation draft{.record = op.record, .context = op.context, .attrs = op.attrs};
  draft.attrs.push_back(attr);
  with_context([&] { return op.describe(); }, [&] { complete_attrs(draft); });
  op.attrs = std::move(draft.attrs);
  op.update_info();
  mark_stale(op);
  for (const Value* result : op.results) {
    for (const Use use : result->uses) touch(use.user);
  }
}

void oar_builder::set_type(Value& value, const Type* type) {
  require(type, "a type is missing");
  if (std::exchange(value.type, type) == type) return;
  for (const Use use : value.uses) mark_stale(*use.user);
}

void oar_builder::refresh(Operation& op) {
  if (!std::exchange(op.is_stale, false) || !op.record) return;
  if (op.record == builtin().yield && op.block->parent) mark_stale(*op.block->parent);
  if (!op.record->def.shape_rule) return;
  std::vector<InferredResult> inferred =
      with_context([&] { return op.describe(); },
                   [&] {
                     std::vector<InferredResult> results = apply_shape_rule(op);
                     require(results.size() == op.results.size(), "has ", results.size(),
                             " results, not ", op.results.size());
                     return results;
                   });
  for (Value* result : op.results) {
    InferredResult& fresh = inferred[result->index];
    if (fresh.type == result->type && fresh.known == result->known) continue;
    result->type = fresh.type;
    result->known = std::move(fresh.known);
    for (const Use use : result->uses) mark_stale(*use.user);
  }
}

void oar_builder::refresh(Block& block) {
  for (Operation* op = block.first; op; op = op->next) {
    for (Region* region : op->regions) refresh(*region);
    refresh(*op);
  }
}

void oar_builder::rewrite(Operation& op, oar_rewrite_fn function, void* data) {
  const InsertionPoint outer_point = std::exchange(point, {op.block, &op});
  const std::string_view outer_location = std::exchange(location, op.location());
  oar_error* error = function(data, this, &op);
  point = outer_point;
  location = outer_location;
  with_context([&] { return op.describe(); }, [&] { check(error); });
}

void oar_builder::touch(Operation* op) {
  ++edit_count;
  if (touched && op) touched->push_back(op);
}

// A value that is left with one use may let that user match a pattern.
void oar_builder::touch_producers(const Operation& op) {
  if (!touched) return;
  for (const Value* operand : op.operands) {
    if (!operand) continue;
    touch(operand->producer);
    if (operand->uses.size() != 2) continue;
    for (const Use use : operand->uses) touch(use.user);
  }
}

void oar_builder::mark_stale(Operation& op) {
  op.is_stale = true;
  touch(&op);
}
