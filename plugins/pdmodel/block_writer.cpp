#include "block_writer.hpp"

#include "oarlock/paddle/types.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

int32_t narrow(int64_t value) {
  require(value == static_cast<int32_t>(value), value, " does not fit in 32 bits");
  return static_cast<int32_t>(value);
}

// Legacy slices spell "to the end" with the largest int.
int32_t saturate(int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); }

void fill_slots(const Slots& slots, google::protobuf::RepeatedPtrField<wire::Slot>& out) {
  for (const auto& [name, variables] : slots) {
    wire::Slot& slot = *out.Add();
    slot.set_name(std::string(name));
    for (const std::string& variable : variables) slot.add_variables(variable);
  }
}

}  // namespace

void set_attribute(wire::Operator& op, std::string_view name, Kind kind, const Literal& value) {
  auto* attribute = const_cast<wire::Attribute*>(find_attribute(op, name));
  if (!attribute) attribute = op.add_attributes();
  attribute->Clear();
  attribute->set_name(std::string(name));
  const Literal literal = *convert(value, kind == Kind::kDtype ? Kind::kString : kind);
  switch (kind) {
    case Kind::kBool:
      attribute->set_kind(kBoolAttribute);
      return attribute->set_flag(std::get<bool>(literal));
    case Kind::kInt:
      attribute->set_kind(kIntAttribute);
      return attribute->set_i32(narrow(std::get<int64_t>(literal)));
    case Kind::kLong:
      attribute->set_kind(kLongAttribute);
      return attribute->set_i64(std::get<int64_t>(literal));
    case Kind::kFloat:
      attribute->set_kind(kFloatAttribute);
      return attribute->set_f32(static_cast<float>(std::get<double>(literal)));
    case Kind::kString:
      attribute->set_kind(kStringAttribute);
      return attribute->set_text(std::get<std::string>(literal));
    case Kind::kDtype:
      attribute->set_kind(kIntAttribute);
      return attribute->set_i32(
          paddle::dtype_by(&paddle::DTypeNames::name, std::get<std::string>(literal)).code);
    case Kind::kInts:
      for (const int64_t item : std::get<IntList>(literal)) attribute->add_i32s(saturate(item));
      return attribute->set_kind(kIntsAttribute);
    case Kind::kLongs:
      for (const int64_t item : std::get<IntList>(literal)) attribute->add_i64s(item);
      return attribute->set_kind(kLongsAttribute);
    case Kind::kFloats:
      for (const double item : std::get<FloatList>(literal))
        attribute->add_f32s(static_cast<float>(item));
      return attribute->set_kind(kFloatsAttribute);
  }
}

BlockWriter::BlockWriter(wire::Program& program, std::set<std::string> reserved)
    : program_(program), reserved_(std::move(reserved)) {
  open_block();
}

void BlockWriter::open_block() {
  wire::Block* block = program_.add_blocks();
  block->set_index(program_.blocks_size() - 1);
  block->set_parent(open_.empty() ? -1 : open_.back().block->index());
  open_.push_back({block});
}

BlockWriter::Closed BlockWriter::close_block() {
  const Open open = std::move(open_.back());
  open_.pop_back();
  return {open.block->index(),
          {open.outer_reads.begin(), open.outer_reads.end()},
          {open.outer_writes.begin(), open.outer_writes.end()}};
}

wire::Variable& BlockWriter::declare(const std::string& name, VariableKind kind) {
  wire::Variable*& variable = open_.back().declared[name];
  if (variable) return *variable;
  variable = open_.back().block->add_variables();
  variable->set_name(name);
  variable->mutable_type()->set_kind(kind);
  if (kind == kTensorVariable) {
    variable->mutable_type()->mutable_tensor()->mutable_tensor()->set_dtype(
        paddle::names_of(DType::kF32).code);
  }
  return *variable;
}

wire::Variable& BlockWriter::declare(const std::string& name, Type type) {
  const bool is_new = !open_.back().declared.contains(name);
  wire::Variable& variable = declare(name, type.is_list() ? kArrayVariable : kTensorVariable);
  const Type tensor = type.is_list() ? type.element() : type;
  if (!is_new || !tensor.is_tensor()) return variable;
  wire::VariableType& holder = *variable.mutable_type();
  wire::LodTensor& desc =
      type.is_list() ? *holder.mutable_tensor_array() : *holder.mutable_tensor();
  desc.set_lod_level(narrow(paddle::lod_levels_of(tensor)));
  desc.mutable_tensor()->set_dtype(paddle::names_of(tensor.dtype()).code);
  for (const int64_t dim : tensor.dims()) desc.mutable_tensor()->add_dims(dim);
  return variable;
}

std::string BlockWriter::fresh_name() {
  // Paddle's array kernels make scratch variables by appending digits to a name.
  for (;;) {
    std::string name = cat("value_", next_temporary_++, ".tmp");
    if (!reserved_.contains(name)) return name;
  }
}

std::string BlockWriter::temporary(VariableKind kind) { return declare(fresh_name(), kind).name(); }
std::string BlockWriter::temporary(Type type) { return declare(fresh_name(), type).name(); }

void BlockWriter::note(const Names& names, std::set<std::string>& outer) {
  for (const std::string& name : names) {
    if (!open_.back().declared.contains(name)) outer.insert(name);
  }
}

wire::Operator& BlockWriter::append(std::string_view type, const Slots& inputs,
                                    const Slots& outputs) {
  wire::Operator& op = *open_.back().block->add_operators();
  op.set_type(std::string(type));
  fill_slots(inputs, *op.mutable_inputs());
  fill_slots(outputs, *op.mutable_outputs());
  for (const auto& [slot, names] : inputs) note(names, open_.back().outer_reads);
  for (const auto& [slot, names] : outputs) note(names, open_.back().outer_writes);
  return op;
}

void BlockWriter::add_variable_attribute(wire::Operator& op, std::string_view name,
                                         const Names& variables, bool is_list) {
  wire::Attribute& attribute = *op.add_attributes();
  attribute.set_name(std::string(name));
  attribute.set_kind(is_list ? kVariablesAttribute : kVariableAttribute);
  for (const std::string& variable : variables) {
    is_list ? attribute.add_variables(variable) : attribute.set_variable(variable);
  }
  note(variables, open_.back().outer_reads);
}

}  // namespace oarlock::pdmodel
