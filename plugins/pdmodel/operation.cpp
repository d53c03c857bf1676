#include "operation.hpp"

#include <algorithm>

namespace oarlock::pdmodel {

using namespace sdk;

Type declared_type(const Context& context, const VariableInfo& variable) {
  const wire::VariableType& type = variable.desc->type();
  const bool is_array = type.kind() == kArrayVariable;
  if (!is_array && type.kind() != kTensorVariable) return {};
  const wire::Tensor& tensor = (is_array ? type.tensor_array() : type.tensor()).tensor();
  require(static_cast<size_t>(tensor.dims_size()) <= kMaxRank, "the variable '", variable.name,
          "' has rank ", tensor.dims_size(), "; the limit is ", kMaxRank);
  Dims dims;
  for (const int64_t dim : tensor.dims()) dims.push_back(std::max(dim, kUnknownDim));
  const DType dtype = paddle::dtype_by(&paddle::DTypeNames::code, tensor.dtype()).dtype;
  const Type element = context.tensor_type(dtype, dims);
  return is_array ? paddle::array_type(context, element) : element;
}

AttrValue attr_of(const Literal& literal) {
  return std::visit([](const auto& value) { return AttrValue(value); }, literal);
}

Value Operation::value_of(VariableId id) const {
  const Value value = variables.get(id);
  require(value.abi(), "it reads the variable '", variable(id).name, "', which has no value");
  return value;
}

Value Operation::input(std::string_view slot) const {
  const Values values = inputs(slot);
  require(values.size() == 1, "the input ", slot, " needs one variable but has ", values.size());
  return values[0];
}

Values Operation::inputs(std::string_view slot) const {
  Values values;
  if (const Port* port = find_port(node_.inputs, slot)) {
    for (const VariableId id : port->variables) values.push_back(value_of(id));
  }
  return values;
}

std::span<const VariableId> Operation::outputs(std::string_view slot) const {
  const Port* port = find_port(node_.outputs, slot);
  return port ? std::span(port->variables) : std::span<const VariableId>();
}

std::optional<Literal> Operation::attribute(std::string_view name) const {
  if (const auto found = overrides_.find(name); found != overrides_.end()) return found->second;
  const StoredAttribute* stored = node_.attribute(name);
  if (!stored) return std::nullopt;
  std::optional<Literal> literal = literal_of(stored->parse());
  if (!literal) unsupported("the attribute '", name, "' is of a kind that it cannot have here");
  return literal;
}

std::optional<Literal> Operation::read(const Field& field) const {
  std::optional<Literal> literal = attribute(field.legacy_name);
  try {
    if (literal) literal = convert(*literal, field.kind);
  } catch (Error& error) {
    error.add_context(cat("attribute '", field.legacy_name, "'"));
    throw;
  }
  return literal && literal != Literal("AnyLayout") ? literal : field.fallback;
}

bool Operation::flag(std::string_view name, bool fallback) const {
  return std::get<bool>(*read({name, name, Kind::kBool, fallback}));
}
int64_t Operation::integer(std::string_view name, int64_t fallback) const {
  return std::get<int64_t>(*read({name, name, Kind::kLong, fallback}));
}
double Operation::real(std::string_view name, double fallback) const {
  return std::get<double>(*read({name, name, Kind::kFloat, fallback}));
}
std::string Operation::text(std::string_view name, std::string_view fallback) const {
  return std::get<std::string>(*read({name, name, Kind::kString, std::string(fallback)}));
}
IntList Operation::ints(std::string_view name) const {
  return std::get<IntList>(*read({name, name, Kind::kLongs, IntList()}));
}
FloatList Operation::floats(std::string_view name) const {
  return std::get<FloatList>(*read({name, name, Kind::kFloats, FloatList()}));
}

void Operation::override_attribute(std::string_view name, Literal value) {
  overrides_[name] = std::move(value);
}

Value Operation::emit(std::string_view name, ValueList operands, const Attrs& attrs) {
  return b(cat("paddle.", name), operands, attrs);
}

Value Operation::operand_for(const Literal& literal) {
  if (std::holds_alternative<IntList>(literal)) {
    return emit("full_int_array", {}, {{"value", attr_of(literal)}, {"dtype", "int64"}});
  }
  const auto* real = std::get_if<double>(&literal);
  const char* dtype = !real ? "int64" : static_cast<float>(*real) == *real ? "float32" : "float64";
  return emit("full", {}, {{"shape", {1}}, {"value", attr_of(literal)}, {"dtype", dtype}});
}

Value Operation::operand_for(const OperandRule& rule) {
  for (const Slot& slot : rule.slots) {
    if (!has_input(slot.name)) continue;
    return slot.is_list ? emit("combine", inputs(slot.name)) : input(slot.name);
  }
  if (!rule.field) return {};
  const std::string_view name = rule.field->legacy_name;
  if (const Port* port = find_port(node_.inputs, name); port && !overrides_.contains(name)) {
    return port->is_list_attribute ? emit("combine", inputs(name)) : input(name);
  }
  // A float would round an integer above 2^53.
  const std::optional<Literal> stored = attribute(name);
  const auto* integer = stored ? std::get_if<int64_t>(&*stored) : nullptr;
  if (integer && rule.field->kind == Kind::kFloat) return operand_for(*stored);
  const std::optional<Literal> literal = read(*rule.field);
  require(literal.has_value(), "the attribute '", name, "' is missing");
  return operand_for(*literal);
}

Draft Operation::draft() {
  Draft draft{rule_->name};
  for (const OperandRule& operand : rule_->operands) draft.operands.push_back(operand_for(operand));
  for (const Field& field : rule_->attributes) {
    if (const auto literal = read(field)) draft.attrs.push_back({field.name, attr_of(*literal)});
  }
  return draft;
}

void Operation::finish(const Draft& draft) {
  const Op op = b.create(cat("paddle.", draft.name), draft.operands, draft.attrs);
  for (size_t i = 0; i < rule_->results.size(); ++i) {
    const Slot& slot = rule_->results[i];
    const std::span<const VariableId> ids = outputs(slot.name);
    if (ids.empty() || !op.result(i)) continue;
    if (!slot.is_list) {
      assign(slot.name, op.result(i));
      continue;
    }
    const std::span<const Value> parts = b.create("paddle.vec_split", {op.result(i)}).results();
    require(parts.size() == ids.size(), "it gives ", parts.size(), " tensors but ", slot.name,
            " names ", ids.size(), " variables");
    for (size_t part = 0; part < ids.size(); ++part) assign(ids[part], parts[part]);
  }
}

void Operation::finish_unknown(std::string_view name) {
  Values operands;
  for (const Port& port : node_.inputs) {
    for (const VariableId id : port.variables) operands.push_back(variables.get(id));
  }
  Attrs attrs;
  for (const StoredAttribute& stored : node_.attributes) {
    if (stored.name.starts_with("op_")) continue;
    if (const auto literal = literal_of(stored.parse()))
      attrs.push_back({stored.name, attr_of(*literal)});
  }
  std::vector<VariableId> ids;
  std::vector<Type> types;
  for (const Port& port : node_.outputs) {
    for (const VariableId id : port.variables) {
      const Type type = declared_type(b, variable(id));
      ids.push_back(id);
      types.push_back(type ? type : b.tensor_type(DType::kF32));
    }
  }
  const Op op = b.create_typed(name, operands, attrs, types);
  for (size_t i = 0; i < ids.size(); ++i) variables.set(ids[i], op.result(i));
}

void Operation::assign(std::string_view slot, Value value) {
  for (const VariableId id : outputs(slot)) assign(id, value);
}

void Operation::assign(VariableId id, Value value) {
  // Before 2.5 Paddle had no 0-d tensors, and what follows was written for [1].
  const auto& dims = variable(id).desc->type().tensor().tensor().dims();
  if (variable(id).is_read() && dims.size() == 1 && dims[0] == 1 && value.type().is_tensor() &&
      value.rank() == 0) {
    value = emit("reshape", {value, operand_for(IntList{1})});
  }
  variables.set(id, value);
}

}  // namespace oarlock::pdmodel
