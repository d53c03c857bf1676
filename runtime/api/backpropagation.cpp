#include "api/backpropagation.hpp"

#include <algorithm>
#include <cstring>

#include "ir/lowering.hpp"
#include "ir/variable.hpp"

namespace oarlock::api {

using namespace ir;

namespace {

bool has_rule(const Operation& op) { return op.record && op.record->def.gradient; }

void check_gradient(const Value& value, const Value& gradient, size_t operand) {
  const auto may_equal = [](int64_t a, int64_t b) {
    return a == b || a == kUnknownDim || b == kUnknownDim;
  };
  require(gradient.type->dtype() == value.type->dtype() &&
              std::ranges::equal(gradient.type->dims, value.type->dims, may_equal),
          "its rule gave ", gradient.type->text, " for operand ", operand, ", which is ",
          value.type->text);
}

}  // namespace

std::vector<Value*> captures_of(const Operation& op) {
  std::unordered_set<const Value*> seen;
  std::vector<Value*> captures;
  for (const Region* region : op.regions) {
    seen.insert(region->arguments.begin(), region->arguments.end());
    region->walk([&](const Operation& inner) {
      for (Value* operand : inner.operands) {
        if (operand && seen.insert(operand).second) captures.push_back(operand);
      }
      seen.insert(inner.results.begin(), inner.results.end());
      for (const Region* nested : inner.regions)
        seen.insert(nested->arguments.begin(), nested->arguments.end());
    });
  }
  return captures;
}

bool is_repeatable(const Operation& op) {
  const auto is_alone = [](const Operation& one) {
    return one.record == builtin().yield ||
           (one.info.traits & (OAR_TRAIT_PURE | OAR_TRAIT_RANDOM)) == OAR_TRAIT_PURE;
  };
  bool repeatable = is_alone(op);
  for (const Region* region : op.regions)
    region->walk([&](const Operation& inner) { repeatable = repeatable && is_alone(inner); });
  return repeatable;
}

bool Backpropagation::is_active(const Operation& op, size_t operand) const {
  if (!active_.contains(op.operands[operand])) return false;
  if (!op.record) return true;
  const OperandSpec& spec = op.record->signature.operand(operand);
  return !spec.only_shape_is_read && !spec.contents_give_shape;
}

bool Backpropagation::is_active(const Operation& op) const {
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (is_active(op, i)) return true;
  }
  return std::ranges::any_of(captures_of(op),
                             [&](const Value* value) { return active_.contains(value); });
}

// An operator without a shape rule still has the types that it was read with.
Operation* Backpropagation::with_fresh_types(Operation& op) {
  if (op.record->def.shape_rule || !op.record->def.lower || !op.regions.empty()) return &op;
  const InsertionPoint outer_point = std::exchange(builder_.point, {op.block, &op});
  const std::string_view outer_location = std::exchange(builder_.location, op.location());
  Operation* fresh =
      builder_.create({op.name(), {op.operands.begin(), op.operands.end()}, op.attrs});
  builder_.replace(op, {fresh->results.data(), fresh->results.size()});
  builder_.point = outer_point;
  builder_.location = outer_location;
  return fresh;
}

void Backpropagation::expand(Block& block) {
  for (Operation* op = block.first; op;) {
    const bool active = is_active(*op);
    const bool must_lower = active ? !has_rule(*op) : op->record && op->record->is_source;
    if (Operation* done = op->previous; must_lower && decompose(builder_, *op)) {
      while (done && done->info.is_erased) done = done->previous;
      op = done ? done->next : block.first;
      continue;
    }
    if (active && has_rule(*op)) op = with_fresh_types(*op);
    for (Region* region : op->regions) lower_block(builder_, *region);
    if (op->record == builtin().input && op->results[0]->type->is_tensor()) {
      const Type& type = *op->results[0]->type;
      builder_.set_type(*op->results[0], op->context->tensor_type(type.dtype(), type.dims));
    }
    builder_.refresh(*op);
    for (const Value* result : op->results) {
      if (active && (holds_floats(result) || !result->type->is_tensor())) active_.insert(result);
    }
    op = op->next;
  }
}

void Backpropagation::accumulate(Value* value, Value* gradient) {
  if (!gradient || !active_.contains(value)) return;
  Value*& total = gradients_[value];
  total = total ? builder_.create({"tensor.add", {total, gradient}})->results[0] : gradient;
}

Value* Backpropagation::gradient_of(const Value* value) const {
  const auto found = gradients_.find(value);
  return found == gradients_.end() ? nullptr : found->second;
}

Value* Backpropagation::gradient_or_zeros(Value* value) {
  if (Value* gradient = gradient_of(value)) return gradient;
  Variable zero = new_tensor(value->type->dtype(), {});
  std::memset(zero.tensor().data(), 0, zero.tensor().bytes());
  Value* shape = builder_.create({"tensor.shape", {value}})->results[0];
  return builder_.create({"tensor.broadcast", {builder_.create_constant(std::move(zero)), shape}})
      ->results[0];
}

void Backpropagation::sweep(Operation* last) {
  const std::string_view outer_location = builder_.location;
  for (const Operation* op = last; op; op = op->previous) {
    const auto has_gradient = [&](const Value* result) { return gradients_.contains(result); };
    if (std::ranges::none_of(op->results, has_gradient) || !is_active(*op)) continue;
    builder_.location = op->location();
    with_context([&] { return cat("the gradient of ", op->describe()); },
                 [&] {
                   if (op->name() == "tensor.if") return through_branches(*op);
                   if (op->name() == "tensor.while") return through_loop(*op);
                   apply_rule(*op);
                 });
  }
  builder_.location = outer_location;
}

void Backpropagation::apply_rule(const Operation& op) {
  if (!op.record) unsupported("no loaded plugin defines this operator");
  if (!has_rule(op)) unsupported("the operator has neither a gradient rule nor a lowering");
  if (!active_captures(op).empty())
    unsupported("a rule cannot give the gradients of outer values that its regions use");
  std::vector<Value*> result_gradients;
  for (const Value* result : op.results) result_gradients.push_back(gradient_of(result));
  std::vector<uint8_t> wanted;
  for (size_t i = 0; i < op.operands.size(); ++i) wanted.push_back(is_active(op, i) ? 1 : 0);
  std::vector<Value*> found(op.operands.size());
  oar_gradient_query query{sizeof query,  &builder_,   &op, result_gradients.data(),
                           wanted.data(), found.data()};
  const InsertionPoint point = builder_.point;
  check(op.record->def.gradient(op.record->def.data, &query));
  builder_.point = point;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i] || wanted[i] == 0) continue;
    check_gradient(*op.operands[i], *found[i], i);
    accumulate(op.operands[i], found[i]);
  }
}

std::vector<Value*> Backpropagation::active_captures(const Operation& op) const {
  std::vector<Value*> captures = captures_of(op);
  std::erase_if(captures, [&](const Value* value) {
    return !active_.contains(value) || !holds_floats(value);
  });
  return captures;
}

}  // namespace oarlock::api
