#include "general/chain.hpp"

namespace oarlock::cpu {
namespace {

constexpr std::string_view kDialect = "tensor.";

std::string operator_of(const Operation& operation) {
  if (operation.name.starts_with("to_")) return cat(kDialect, "cast");
  return cat(kDialect, operation.name == "gelu_tanh" ? "gelu" : operation.name);
}

std::vector<DType> operand_dtypes(sdk::Op op) {
  std::vector<DType> dtypes;
  for (const sdk::Value operand : op.operands()) dtypes.push_back(operand.dtype());
  return dtypes;
}

}  // namespace

std::vector<std::string> linkable_operators() {
  std::vector<std::string> names;
  for (const Operation& operation : all_operations()) {
    const std::string name = operator_of(operation);
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

std::optional<Link> link_for(sdk::Op op) {
  if (!op || !op.name().starts_with(kDialect)) return std::nullopt;
  std::string_view name = op.name().substr(kDialect.size());
  if (name == "cast") name = op.result().dtype() == DType::kBool ? "to_bool" : "to_f32";
  if (name == "gelu" && op.bool_attr("approximate")) name = "gelu_tanh";
  Link link{find_operation(name)};
  if (!link.operation || op.result().dtype() != link.operation->result) return std::nullopt;
  const std::string_view types = link.operation->operand_types;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!takes(types[i], op.operand(i).dtype())) return std::nullopt;
    link.operands[i] = static_cast<int>(i);
  }
  for (int i = 0; i < 2 && !link.operation->parameters[i].empty(); ++i) {
    link.parameters[i] = op.float_attr(link.operation->parameters[i]);
  }
  return link;
}

std::optional<Elementwise> elementwise_of(sdk::Op op) {
  if (op.is("cpu.elementwise")) {
    return Elementwise{operand_dtypes(op), std::string(op.string_attr("steps"))};
  }
  const std::optional<Link> link = link_for(op);
  if (!link) return std::nullopt;
  return Elementwise{operand_dtypes(op), print_chain({.links = {*link}})};
}

std::string print_chain(const Chain& chain) {
  std::string text;
  for (const Link& link : chain.links) {
    text += cat(text.empty() ? "" : ", ", link.operation->name);
    for (size_t i = 0; i < link.operation->operand_types.size(); ++i) {
      text += cat(" %", link.operands[i]);
    }
    for (int i = 0; i < 2 && !link.operation->parameters[i].empty(); ++i) {
      text += cat(" ", link.parameters[i]);
    }
  }
  return text;
}

Chain parse_chain(sdk::Op op) { return parse_chain(op.string_attr("steps"), operand_dtypes(op)); }

sdk::Value expand_chain(sdk::Builder& builder, const Chain& chain, sdk::ValueList inputs) {
  sdk::Values values(inputs.begin(), inputs.end());
  for (const Link& link : chain.links) {
    const Operation& operation = *link.operation;
    sdk::Values operands;
    for (size_t i = 0; i < operation.operand_types.size(); ++i) {
      operands.push_back(values[link.operands[i]]);
    }
    sdk::Attrs attrs;
    for (int i = 0; i < 2 && !operation.parameters[i].empty(); ++i) {
      attrs.push_back({operation.parameters[i], link.parameters[i]});
    }
    if (operation.name.starts_with("to_")) {
      attrs.push_back({"to", builder.tensor_type(operation.result)});
    }
    if (operation.opcode == Opcode::kGeluTanh) attrs.push_back({"approximate", true});
    values.push_back(builder(operator_of(operation), operands, attrs));
  }
  return values.back();
}

}  // namespace oarlock::cpu
