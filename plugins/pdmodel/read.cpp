#include <algorithm>
#include <set>

#include "expansions.hpp"
#include "format.hpp"
#include "oarlock/paddle/weights.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

bool is_stored(const VariableInfo& variable) {
  constexpr int32_t kNeverStored[] = {kFeedVariable, kFetchVariable, kReaderVariable, kRawVariable};
  return variable.desc->persistable() && std::ranges::count(kNeverStored, variable.kind()) == 0;
}

// The name under which an operator that cannot be translated loads, else empty. Legacy operators
// without a rule get a dialect of their own: some share a name with another `paddle` operator.
std::string unknown_name(const Node& node) {
  if (node.rule) {
    std::string name = cat("paddle.", node.rule->name);
    return signature_of(name) ? "" : name;
  }
  const bool is_known =
      node.body || node.type == "feed" || node.type == "fetch" || find_expansion(node.type);
  return is_known ? "" : cat("paddle_legacy.", node.type);
}

class Reader {
 public:
  Reader(const Graph& graph, Builder& builder) : graph_(graph), b_(builder), variables_(builder) {}

  void read(const oar_source& source) {
    const std::vector<VariableId> weights = read_weights(source);
    const std::set<VariableId> fed = add_inputs();
    for (const VariableId id : weights) {
      const VariableInfo& weight = graph_.variables[id];
      if (weight.is_read() && !fed.contains(id))
        variables_.set(id, b_("builtin.get_parameter", {}, {{"name", weight.name}}));
    }
    try {
      translate(graph_.scopes[0]);
    } catch (const Error& error) {
      // A failure may stem from an unknown operator before it, which is the more useful news.
      const std::string unknown = unknown_names();
      if (unknown.empty()) throw;
      unsupported("no plugin defines these operators: ", unknown, "; then ", error.what());
    }
    variables_.finish_inputs();
    std::ranges::stable_sort(outputs_, {}, &Boundary::column);
    b_.set_location("");
    std::set<VariableId> fetched;
    for (const auto& [column, id, value] : outputs_) {
      if (!fetched.insert(id).second) continue;
      b_.create("builtin.output", {value}, {{"name", graph_.variables[id].name}});
    }
  }

 private:
  struct Boundary {
    int64_t column;
    VariableId id;
    Value value;
  };

  Operation operation(const Node& node) { return {graph_, node, variables_, b_}; }

  std::vector<VariableId> read_weights(const oar_source& source) {
    std::vector<VariableId> ids;
    std::vector<oar_paddle_weight> weights;
    // Before 2.2 no variable says whether it is a parameter.
    const bool has_flags = std::ranges::any_of(graph_.variables, [](const VariableInfo& variable) {
      return variable.desc->is_parameter();
    });
    for (VariableId id = 0; id < std::ssize(graph_.variables); ++id) {
      const VariableInfo& variable = graph_.variables[id];
      if (!is_stored(variable)) continue;
      if (variable.kind() != kTensorVariable) {
        unsupported("the weight '", variable.name, "' is not a dense tensor");
      }
      ids.push_back(id);
      weights.push_back({to_abi(variable.name), declared_type(b_, variable).abi(),
                         has_flags && !variable.desc->is_parameter()});
    }
    paddle::read_weights(source, weights, b_);
    return ids;
  }

  std::set<VariableId> add_inputs() {
    std::vector<Boundary> inputs;
    for (const Node& node : graph_.scopes[0].nodes) {
      if (node.type != "feed") continue;
      const Operation op = operation(node);
      for (const VariableId id : op.outputs("Out")) inputs.push_back({op.integer("col", 0), id});
    }
    // A program that was saved unpruned has no feed operators.
    if (inputs.empty()) {
      for (const VariableId id : graph_.scopes[0].declared) {
        const VariableInfo& variable = graph_.variables[id];
        if (variable.desc->check_feed() && variable.is_read()) inputs.push_back({0, id});
      }
    }
    std::ranges::stable_sort(inputs, {}, &Boundary::column);
    std::set<VariableId> fed;
    for (const Boundary& input : inputs) {
      fed.insert(input.id);
      const VariableInfo& variable = graph_.variables[input.id];
      if (variable.kind() != kTensorVariable)
        unsupported("the input '", variable.name, "' is not a tensor");
      const Type type = paddle::dense_tensor_type(b_, declared_type(b_, variable),
                                                  variable.desc->type().tensor().lod_level());
      variables_.set(input.id, variables_.add_input(variable.name, type, graph_.has_loops));
    }
    return fed;
  }

  void translate(const Scope& scope) {
    // No operator creates an array: it is there, empty, when its block starts.
    for (const VariableId id : scope.declared) {
      const VariableInfo& variable = graph_.variables[id];
      if (variable.kind() != kArrayVariable || !variable.is_read()) continue;
      variables_.set(id, variables_.undefined(declared_type(b_, variable)));
    }
    for (size_t i = 0; i < scope.nodes.size(); ++i) {
      try {
        translate(scope.nodes[i], &scope == graph_.scopes.data());
      } catch (Error& error) {
        error.add_context(cat("operator ", i, " (", scope.nodes[i].type, ")"));
        throw;
      }
    }
  }

  void translate(const Node& node, bool is_outermost) {
    Operation op = operation(node);
    b_.set_location(location_of(node));
    if (node.type == "feed" || node.type == "fetch") {
      require(is_outermost, "it is inside a sub-block");
      if (node.type == "feed") return;
      const Value value = op.input("X");
      outputs_.push_back({op.integer("col", 0), find_port(node.inputs, "X")->variables[0], value});
    } else if (node.body) {
      node.type == "while" ? translate_loop(op, *node.body) : translate_branch(op, *node.body);
    } else if (const std::string name = unknown_name(node); !name.empty()) {
      op.finish_unknown(name);
    } else if (const Expansion expansion = find_expansion(node.type)) {
      expansion(op);
    } else {
      op.finish();
    }
  }

  // The first result that something reads is named after its layer.
  std::string_view location_of(const Node& node) const {
    for (const Port& port : node.outputs) {
      const VariableInfo& variable = graph_.variables[port.variables[0]];
      if (variable.is_read()) return variable.name;
    }
    return "";
  }

  paddle::Variables::Escapes escapes_from(const Scope& body) const {
    return [this, &body](VariableId id) { return graph_.variables[id].is_read_outside(body); };
  }

  void translate_branch(const Operation& op, const Scope& body) {
    if (!op.flag("is_scalar_condition")) unsupported("only a scalar condition is supported");
    variables_.build_if(op.input("Cond"), [&] { translate(body); }, [] {}, escapes_from(body));
  }

  void translate_loop(const Operation& op, const Scope& body) {
    variables_.build_while(
        {.condition = op.input("Condition"),
         .assigned = body.assigned,
         .escapes = escapes_from(body),
         .declared_type = [&](VariableId id) { return declared_type(b_, graph_.variables[id]); },
         .body =
             [&] {
               translate(body);
               return op.input("Condition");
             }});
  }

  std::string unknown_names() const {
    std::set<std::string> names;
    for (const Scope& scope : graph_.scopes) {
      for (const Node& node : scope.nodes) names.insert(unknown_name(node));
    }
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
    return list;
  }

  const Graph& graph_;
  Builder& b_;
  paddle::Variables variables_;
  std::vector<Boundary> outputs_;
};

}  // namespace

void read(const oar_source& source, Builder& builder) {
  const Graph graph(from_abi(source.bytes));
  Reader(graph, builder).read(source);
}

}  // namespace oarlock::pdmodel
