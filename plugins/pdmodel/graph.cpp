#include "graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "oarlock/paddle/variables.hpp"
#include "oarlock/sdk/format_limits.hpp"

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

using Parts = std::vector<std::string_view>;

Parts parts_of(std::string_view message, int number) {
  Parts parts;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == number) parts.push_back(field.bytes);
  });
  return parts;
}

std::string_view part_of(std::string_view message, int number) {
  std::string_view last;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == number) last = field.bytes;
  });
  return last;
}

class Indexer {
 public:
  Indexer(Parts blocks, Graph& graph)
      : blocks_(std::move(blocks)), graph_(graph), is_visited_(blocks_.size()) {
    graph.scopes.resize(blocks_.size());
  }

  const Scope& index_block(int64_t index) {
    require(index >= 0 && index < std::ssize(blocks_), "there is no block ", index);
    require(!is_visited_[index], "block ", index, " is the body of more than one operator");
    require(names_.size() <= paddle::kMaxNesting, "control flow is nested deeper than ",
            paddle::kMaxNesting, " levels");
    is_visited_[index] = true;
    Scope& scope = graph_.scopes[index];
    names_.emplace_back();
    for (const std::string_view bytes :
         parts_of(blocks_[index], wire::Block::kVariablesFieldNumber)) {
      if (names_.back().contains(part_of(bytes, wire::Variable::kNameFieldNumber))) continue;
      auto& desc = *google::protobuf::Arena::CreateMessage<wire::Variable>(&graph_.arena);
      parse_message(bytes, desc);
      scope.declared.push_back(declare(names_.back(), desc.name(), desc));
    }
    scope.begin = position_;
    for (const std::string_view bytes :
         parts_of(blocks_[index], wire::Block::kOperatorsFieldNumber)) {
      scope.nodes.push_back(index_node(bytes, scope));
    }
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

  // The variables' names are the fields of `message` that have this number.
  void add_port(std::vector<Port>& ports, Port port, std::string_view message, int number) {
    for (const std::string_view variable : parts_of(message, number)) {
      if (variable != "@EMPTY@") port.variables.push_back(resolve(variable));
    }
    if (!port.variables.empty()) ports.push_back(std::move(port));
  }

  void add_attribute(Node& node, std::string_view bytes) {
    const StoredAttribute& attribute = node.attributes.emplace_back(bytes);
    const bool is_list = attribute.kind == kVariablesAttribute;
    if (!is_list && attribute.kind != kVariableAttribute) return;
    add_port(
        node.inputs, {.name = attribute.name, .is_list_attribute = is_list}, bytes,
        is_list ? wire::Attribute::kVariablesFieldNumber : wire::Attribute::kVariableFieldNumber);
  }

  void add_slot(Node& node, std::string_view bytes, bool is_input) {
    const std::string_view name = part_of(bytes, wire::Slot::kNameFieldNumber);
    // The lists of what a sub-block uses are often stale, so its own operators count instead.
    if (has_body(node.type) && !name.starts_with("Cond")) return;
    if (!is_input && is_training_state(node.rule, name)) return;
    add_port(is_input ? node.inputs : node.outputs, {name}, bytes,
             wire::Slot::kVariablesFieldNumber);
  }

  const Rule* rule_for(std::string_view type) {
    const auto [entry, is_new] = rules_.try_emplace(type);
    if (is_new) entry->second = find_rule(type);
    return entry->second;
  }

  Node index_node(std::string_view bytes, Scope& scope) {
    const std::string_view type = part_of(bytes, wire::Operator::kTypeFieldNumber);
    require(!type.empty(), "an operator has no type");
    Node node{type, rule_for(type)};
    for_each_field(bytes, [&](const WireField& field) {
      if (field.number == wire::Operator::kInputsFieldNumber) add_slot(node, field.bytes, true);
      if (field.number == wire::Operator::kOutputsFieldNumber) add_slot(node, field.bytes, false);
      if (field.number == wire::Operator::kAttributesFieldNumber) add_attribute(node, field.bytes);
    });
    record_accesses(node, scope);
    if (has_body(type)) {
      const StoredAttribute* block = node.attribute("sub_block");
      require(block, "a ", type, " operator has no sub-block");
      graph_.has_loops |= type == "while";
      node.body = &index_block(block->parse().block());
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

  Parts blocks_;
  Graph& graph_;
  std::vector<bool> is_visited_;
  std::vector<Names> names_;  // One entry for each open block.
  std::unordered_map<std::string_view, const Rule*> rules_;
  size_t position_ = 0;
};

}  // namespace

Graph::Graph(std::string_view file) {
  Parts blocks;
  size_t operators = 0;
  for_each_field(file, [&](const WireField& block) {
    if (block.number != wire::Program::kBlocksFieldNumber) return;
    // Every block but the first is an operator's.
    check_operator_count(blocks.size());
    blocks.push_back(block.bytes);
    for_each_field(block.bytes, [&](const WireField& field) {
      if (field.number == wire::Block::kOperatorsFieldNumber) check_operator_count(++operators);
    });
  });
  Indexer(std::move(blocks), *this).index_block(0);
}

const StoredAttribute* Node::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &StoredAttribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? nullptr : &*found;
}

}  // namespace oarlock::pdmodel
