#include "graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "oarlock/paddle/variables.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

bool has_body(std::string_view type) {
  return type == "while" || type == "conditional_block" || type == "conditional_block_infer";
}

bool is_training_state(const Rule* rule, std::string_view slot) {
  return rule && std::ranges::any_of(rule->results, [&](const Slot& result) {
           return result.is_training_state && result.name == slot;
         });
}

class Indexer {
 public:
  Indexer(const wire::Program& program, Graph& graph)
      : program_(program), graph_(graph), is_visited_(program.blocks_size()) {}

  const Scope& index_block(int64_t index) {
    require(index >= 0 && index < program_.blocks_size(), "there is no block ", index);
    require(!is_visited_[index], "block ", index, " is the body of more than one operator");
    require(names_.size() <= paddle::kMaxNesting, "control flow is nested deeper than ",
            paddle::kMaxNesting, " levels");
    is_visited_[index] = true;
    const wire::Block& block = program_.blocks(static_cast<int>(index));
    Scope& scope = graph_.scopes[index];
    names_.emplace_back();
    for (const wire::Variable& desc : block.variables()) {
      if (names_.back().contains(desc.name())) continue;
      scope.declared.push_back(declare(names_.back(), desc.name(), desc));
    }
    scope.begin = position_;
    for (const wire::Operator& desc : block.operators())
      scope.nodes.push_back(index_node(desc, scope));
    scope.end = position_;
    names_.pop_back();
    std::ranges::sort(scope.assigned);
    scope.assigned.erase(std::ranges::unique(scope.assigned).begin(), scope.assigned.end());
    return scope;
  }

 private:
  using Names = std::unordered_map<std::string_view, VariableId>;

  VariableId declare(Names& names, std::string_view name, const wire::Variable& desc) {
    graph_.variables.push_back({name, &desc});
    return names[name] = std::ssize(graph_.variables) - 1;
  }

  VariableId resolve(std::string_view name) {
    for (auto names = names_.rbegin(); names != names_.rend(); ++names) {
      if (const auto found = names->find(name); found != names->end()) return found->second;
    }
    return declare(names_.front(), name, wire::Variable::default_instance());
  }

  template <class Strings>
  void add_port(std::vector<Port>& ports, std::string_view name, const Strings& variables,
                bool is_list_attribute = false) {
    Port port{.name = name, .is_list_attribute = is_list_attribute};
    for (const std::string& variable : variables) {
      if (variable != "@EMPTY@") port.variables.push_back(resolve(variable));
    }
    if (!port.variables.empty()) ports.push_back(std::move(port));
  }

  const Rule* rule_for(std::string_view type) {
    const auto [entry, is_new] = rules_.try_emplace(type);
    if (is_new) entry->second = find_rule(type);
    return entry->second;
  }

  Node index_node(const wire::Operator& desc, Scope& scope) {
    require(!desc.type().empty(), "an operator has no type");
    Node node{&desc, rule_for(desc.type())};
    const bool is_control_flow = has_body(node.type());
    // The lists of what a sub-block uses are often stale, so its own operators count instead.
    for (const wire::Slot& slot : desc.inputs()) {
      if (is_control_flow && !slot.name().starts_with("Cond")) continue;
      add_port(node.inputs, slot.name(), slot.variables());
    }
    for (const wire::Attribute& attribute : desc.attributes()) {
      if (attribute.kind() == kVariableAttribute) {
        add_port(node.inputs, attribute.name(), std::span(&attribute.variable(), 1));
      } else if (attribute.kind() == kVariablesAttribute) {
        add_port(node.inputs, attribute.name(), attribute.variables(), true);
      }
    }
    for (const wire::Slot& slot : desc.outputs()) {
      if (is_control_flow || is_training_state(node.rule, slot.name())) continue;
      add_port(node.outputs, slot.name(), slot.variables());
    }
    record_accesses(node, scope);
    if (is_control_flow) {
      const wire::Attribute* block = find_attribute(desc, "sub_block");
      require(block, "a ", node.type(), " operator has no sub-block");
      graph_.has_loops |= node.type() == "while";
      node.body = &index_block(block->block());
      scope.assigned.insert(scope.assigned.end(), node.body->assigned.begin(),
                            node.body->assigned.end());
    }
    return node;
  }

  void record_accesses(const Node& node, Scope& scope) {
    for (const Port& port : node.inputs) {
      for (const VariableId id : port.variables) {
        VariableInfo& variable = graph_.variables[id];
        variable.first_read = std::min(variable.first_read, position_);
        variable.last_read = position_;
      }
    }
    for (const Port& port : node.outputs) {
      scope.assigned.insert(scope.assigned.end(), port.variables.begin(), port.variables.end());
    }
    ++position_;
  }

  const wire::Program& program_;
  Graph& graph_;
  std::vector<bool> is_visited_;
  std::vector<Names> names_;  // One entry for each open block.
  std::unordered_map<std::string_view, const Rule*> rules_;
  size_t position_ = 0;
};

}  // namespace

Graph::Graph(const wire::Program& program) : scopes(program.blocks_size()) {
  Indexer(program, *this).index_block(0);
}

const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? nullptr : &*found;
}

}  // namespace oarlock::pdmodel
