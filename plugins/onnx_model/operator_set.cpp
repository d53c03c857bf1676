#include "operator_set.hpp"

#include <algorithm>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::onnx_model {

std::string operator_name(const wire::Node& node) {
  std::string dialect = is_default_domain(node.domain()) ? "onnx" : node.domain();
  std::ranges::replace(dialect, '.', '_');
  return dialect + "." + node.op_type();
}

bool is_defined(const wire::Node& node) {
  // A domain must not reach the dialects that are not ONNX's, such as `builtin`.
  if (!is_default_domain(node.domain()) && node.domain().find('.') == std::string::npos)
    return false;
  const std::string name = operator_name(node);
  return name == "onnx.Constant" || sdk::signature_of(name);
}

OperatorSet::OperatorSet(const wire::Model& model) {
  for (const wire::Function& function : model.functions()) {
    functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }
}

const wire::Function* OperatorSet::function_of(const wire::Node& node) const {
  const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace oarlock::onnx_model
