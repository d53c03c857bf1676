#include "operator_set.hpp"

#include <algorithm>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::onnx_model {

std::string operator_name(const wire::Node& node) {
  std::string dialect = is_default_domain(node.domain()) ? "onnx" : node.domain();
  std::ranges::replace(dialect, '.', '_');
  return dialect + "." + node.op_type();
}

OperatorSet::OperatorSet(const wire::Model& model) {
  for (const wire::Function& function : model.functions()) {
    functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }
  std::set<std::string> unknown;
  std::vector<const wire::Function*> called;
  find_unknown(model.graph().nodes(), unknown, called);
  for (size_t i = 0; i < called.size(); ++i) find_unknown(called[i]->nodes(), unknown, called);
  std::string names;
  for (const std::string& name : unknown) names += (names.empty() ? "" : ", ") + name;
  if (!names.empty()) {
    sdk::unsupported("no loaded plugin defines the operator", unknown.size() == 1 ? " " : "s ",
                     names);
  }
}

const wire::Function* OperatorSet::function_of(const wire::Node& node) const {
  const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

void OperatorSet::find_unknown(const Nodes& nodes, std::set<std::string>& unknown,
                               std::vector<const wire::Function*>& called) const {
  for (const wire::Node& node : nodes) {
    if (const wire::Function* function = function_of(node)) {
      if (std::ranges::count(called, function) == 0) called.push_back(function);
    } else if (const std::string name = operator_name(node); name != "onnx.Constant") {
      // A domain must not reach the dialects that are not ONNX's, such as `builtin`.
      const bool is_domain =
          is_default_domain(node.domain()) || node.domain().find('.') != name.npos;
      if (!is_domain || !sdk::signature_of(name)) unknown.insert(name);
    }
    for (const wire::Attribute& attribute : node.attributes()) {
      find_unknown(attribute.graph().nodes(), unknown, called);
    }
  }
}

}  // namespace oarlock::onnx_model
