#include "ir/program.hpp"

#include "ir/catalog.hpp"

using namespace oarlock;
using namespace oarlock::ir;

std::unique_ptr<Program> oar_program::clone() const {
  auto copy = std::make_unique<Program>(context);
  copy->attrs = attrs;
  copy->format = format;
  copy->parameters_ = parameters_;
  copy->parameter_indices_ = parameter_indices_;
  ValueMap values(values_.size());
  for (const Operation* op = body->first; op; op = op->next) {
    copy->body->insert(copy->clone(*op, values), nullptr);
  }
  return copy;
}

Operation* oar_program::clone(const Operation& op, ValueMap& values) {
  Operation* copy = new_op();
  copy->info = op.info;
  copy->record = op.record;
  copy->attrs = op.attrs;
  copy->is_stale = op.is_stale;
  copy->lowering_depth = op.lowering_depth;
  copy->line = op.line;
  copy->column = op.column;
  if (op.record && !op.record->replaceable_by.empty()) {
    const OpRecord* latest = find_op(op.name());
    if (latest != op.record && latest->signature_text == op.record->signature_text) {
      copy->record = latest;
      copy->info.traits = latest->def.traits;
      copy->is_stale = true;
    }
  }
  for (const Region* region : op.regions) {
    Region* copied = copy->regions.emplace_back(new_block());
    copied->parent = copy;
    for (const Value* argument : region->arguments) {
      values[argument] = add_argument(*copied, argument->type);
    }
    for (const Operation* inner = region->first; inner; inner = inner->next) {
      copied->insert(clone(*inner, values), nullptr);
    }
  }
  for (const Value* result : op.results) {
    Value* copied = values[result] = add_result(*copy, result->type);
    // What was worked out from a parameter may not hold for the copy, whose parameters can change.
    if (op.record == builtin().get_parameter) continue;
    copied->known = result->known;
    if (op.record == builtin().constant) copied->constant = result->constant;
  }
  auto operands = op.operands;
  for (Value*& operand : operands) {
    if (const auto found = values.find(operand); found != values.end()) operand = found->second;
  }
  copy->set_operands({operands.data(), operands.size()});
  return copy;
}

Operation* oar_program::new_op() {
  constexpr size_t kMaxMade = 8'000'000;  // One operator of a file may lower to thousands.
  require(ops_.size() < kMaxMade, "rewriting makes more operators than the limit of ", kMaxMade);
  Operation& op = ops_.emplace_back();
  op.context = context.get();
  return &op;
}

void oar_program::forget_since(Mark mark) {
  for (size_t i = mark.ops; i < ops_.size(); ++i) {
    if (ops_[i].block && !ops_[i].info.is_erased) return;
  }
  ops_.resize(mark.ops);
  values_.resize(mark.values);
  blocks_.resize(mark.blocks);
}

Value* oar_program::add_result(Operation& op, const Type* type) {
  require(type, "a result's type is missing");
  op.results.push_back(&values_.emplace_back(Value{type, &op, nullptr, op.results.size()}));
  op.update_info();
  return op.results.back();
}

Value* oar_program::add_argument(Block& block, const Type* type) {
  require(type, "an argument's type is missing");
  return block.arguments.emplace_back(
      &values_.emplace_back(Value{type, nullptr, &block, block.arguments.size()}));
}

const Parameter* oar_program::parameter(std::string_view name) const {
  const auto found = parameter_indices_.find(name);
  return found == parameter_indices_.end() ? nullptr : &parameters_[found->second];
}

void oar_program::set_parameter(std::string_view name, const Type* type, Variable bytes) {
  require(type, "the parameter '", name, "' has no type");
  require(!bytes || (bytes.tensor().dtype() == DType::kU8 && bytes.tensor().rank() == 1),
          "the bytes of the parameter '", name, "' are not a 1-D u8 tensor");
  name = context->intern(name);
  const auto [entry, is_new] = parameter_indices_.emplace(name, parameters_.size());
  if (is_new) parameters_.emplace_back();
  parameters_[entry->second] = {name, type, std::move(bytes)};
}

void oar_program::clear_parameters() {
  parameters_.clear();
  parameter_indices_.clear();
}
