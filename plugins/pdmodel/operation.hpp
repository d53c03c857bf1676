// One legacy operator while it is translated: its inputs as values, its attributes, and its rule.
#pragma once

#include <map>

#include "graph.hpp"
#include "oarlock/paddle/variables.hpp"

namespace oarlock::pdmodel {

// What the file says a tensor or an array of tensors is. Null for other variables.
sdk::Type declared_type(const sdk::Context& context, const VariableInfo& variable);

// A `paddle` operation that is yet to be created.
struct Draft {
  std::string_view name;  // Without the dialect.
  sdk::Values operands;
  sdk::Attrs attrs;
};

class Operation {
 public:
  Operation(const Graph& graph, const Node& node, sdk::paddle::Variables& variables,
            sdk::Builder& builder)
      : b(builder), variables(variables), graph_(graph), node_(node), rule_(node.rule) {}

  std::string_view type() const { return node_.type; }

  bool has_input(std::string_view slot) const { return find_port(node_.inputs, slot); }
  // Fails unless the slot holds one variable.
  sdk::Value input(std::string_view slot) const;
  sdk::Values inputs(std::string_view slot) const;
  std::span<const VariableId> outputs(std::string_view slot) const;
  const VariableInfo& variable(VariableId id) const { return graph_.variables[id]; }

  // As stored. Empty if absent.
  std::optional<Literal> attribute(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  double real(std::string_view name, double fallback) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;
  IntList ints(std::string_view name) const;
  FloatList floats(std::string_view name) const;

  // These change what `draft` sees.
  void override_attribute(std::string_view name, Literal value);
  void use_rule_giving(std::string_view name) { rule_ = find_rule_giving(name); }

  Draft draft();
  // Creates the operation and assigns the rule's result slots.
  void finish(const Draft& draft);
  void finish() { finish(draft()); }
  // For an operator that nothing defines: an operation with the declared types.
  void finish_unknown(std::string_view name);

  // The first result of a new `paddle` operation.
  sdk::Value emit(std::string_view name, sdk::ValueList operands, const sdk::Attrs& attrs = {});
  sdk::Value emit(const Draft& draft) { return emit(draft.name, draft.operands, draft.attrs); }
  // The operand that PIR makes of an attribute.
  sdk::Value operand_for(const Literal& literal);
  void assign(std::string_view slot, sdk::Value value);

  sdk::Builder& b;
  sdk::paddle::Variables& variables;

 private:
  std::optional<Literal> read(const Field& field) const;
  sdk::Value operand_for(const OperandRule& rule);
  sdk::Value value_of(VariableId id) const;
  void assign(VariableId id, sdk::Value value);

  const Graph& graph_;
  const Node& node_;
  const Rule* rule_;
  std::map<std::string_view, Literal> overrides_;
};

sdk::AttrValue attr_of(const Literal& literal);

}  // namespace oarlock::pdmodel
