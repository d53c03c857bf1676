#include "operators.hpp"

#include "lowering/folding.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::onnx {

int64_t Node::axis() const { return axis_in(int_attr("axis"), rank_of(operand(0))); }

Value Node::attr_or_operand(std::string_view name, size_t index) const {
  return attr(name) ? builder().ints(ints_attr(name)) : operand(index);
}

void Operators::add(std::string_view name, std::string_view signature, Value (*lower)(Node)) {
  add_lowering(name, signature, "", [lower](Node node) { return Values{lower(node)}; });
}

void Operators::add(std::string_view name, std::string_view signature, Values (*lower)(Node)) {
  add_lowering(name, signature, " -> results*", lower);
}

void Operators::add_alias(std::string_view name, std::string_view signature,
                          const char* tensor_name) {
  add_lowering(name, signature, "",
               [tensor_name](Node node) { return Values{emit(tensor_name, node.operands())}; });
}

void Operators::add_lowering(std::string_view name, std::string_view signature, const char* results,
                             std::function<Values(Node)> lower) {
  const std::string_view head = signature.substr(0, signature.find(" {"));
  const std::string whole =
      cat(head, head.find(';') == head.npos ? "; " : ", ", "opset: int = ", kLastOpset,
          ", outputs: int = 1", results, signature.substr(head.size()));
  registrar_.add_op({.name = cat("onnx.", name),
                     .signature = whole,
                     .doc = "As ONNX defines it.",
                     .lower = [lower = std::move(lower)](Builder& b, Op op) {
                       const Node node(op);
                       if (node.opset() < kFirstOpset || node.opset() > kLastOpset) {
                         unsupported("opset ", node.opset(), " is not supported; the range is ",
                                     kFirstOpset, " to ", kLastOpset);
                       }
                       const Scope scope(b, {.fold = fold});
                       return lower(node);
                     }});
}

}  // namespace oarlock::onnx
