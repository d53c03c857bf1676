#include "survey.hpp"

#include <set>

#include "scope.hpp"

namespace oarlock::onnx_model {
namespace {

class Survey {
 public:
  Survey(const OperatorSet& operators, const Extent& file) : operators_(operators), total_(file) {}

  const std::set<std::string>& unknown() const { return unknown_; }

  void visit(const Nodes& nodes, const Scope& scope, int depth) {
    check_nesting(depth);
    for (const wire::Node& node : nodes) {
      Attributes attributes = scope.attributes_of(node);
      if (const wire::Function* function = operators_.function_of(node)) {
        count_use(*function);
        Scope call;
        call.enter(*function, attributes);
        visit(function->nodes(), call, depth + 1);
        continue;
      }
      if (!is_defined(node)) unknown_.insert(operator_name(node));
      for (const wire::Attribute& written : node.attributes()) {
        if (!written.refers_to().empty() && attributes.contains(written.name())) {
          count_use(*attributes.at(written.name()).value);
        }
      }
      for (const auto& [name, bound] : attributes) {
        if (bound.value->has_graph()) visit(bound.value->graph().nodes(), *bound.scope, depth + 1);
      }
    }
  }

 private:
  // The first use is counted with the file.
  template <class Part>
  void count_use(const Part& part) {
    if (const auto found = used_.find(&part); found != used_.end()) {
      total_.add(found->second);
    } else {
      used_[&part] = Extent::of(part);
    }
  }

  const OperatorSet& operators_;
  Extent total_;
  std::unordered_map<const void*, Extent> used_;
  std::set<std::string> unknown_;
};

}  // namespace

void survey(const wire::Model& model, const OperatorSet& operators, const Extent& file) {
  Survey walk(operators, file);
  walk.visit(model.graph().nodes(), {}, 0);
  std::string names;
  for (const std::string& name : walk.unknown()) names += (names.empty() ? "" : ", ") + name;
  if (names.empty()) return;
  sdk::unsupported("no loaded plugin defines the operator", walk.unknown().size() == 1 ? " " : "s ",
                   names);
}

}  // namespace oarlock::onnx_model
