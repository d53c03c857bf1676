// Registering operators, and their families.
#pragma once

#include "lowering/arrange.hpp"
#include "oarlock/onnx/dtypes.hpp"

namespace oarlock::sdk {
class Registrar;
}

namespace oarlock::onnx {

inline constexpr int64_t kFirstOpset = 7;
inline constexpr int64_t kLastOpset = 29;

// An operation of this dialect. Beside ONNX's attributes each has `opset` and `outputs`.
class Node : public Op {
 public:
  explicit Node(Op op) : Op(op) {}

  // Null if omitted.
  Value operator[](size_t index) const { return operand(index); }
  std::string_view op_type() const { return name().substr(name().find('.') + 1); }
  int64_t opset() const { return int_attr("opset"); }
  int64_t output_count() const { return int_attr("outputs"); }
  // The attribute `axis`, resolved against the first operand.
  int64_t axis() const;
  DType dtype_attr(std::string_view name) const { return dtype_of_element_type(int_attr(name)); }
  // A list that early opsets have as an attribute and later ones as an operand. Null if neither.
  Value attr_or_operand(std::string_view name, size_t index) const;
};

class Operators {
 public:
  explicit Operators(Registrar& registrar) : registrar_(registrar) {}

  // A signature here is `operands; attributes {regions}`.
  void add(std::string_view name, std::string_view signature, Value (*lower)(Node));
  void add(std::string_view name, std::string_view signature, Values (*lower)(Node));
  // For an operator that is one of `tensor` under another name.
  void add_alias(std::string_view name, std::string_view signature, const char* tensor_name);

 private:
  void add_lowering(std::string_view name, std::string_view signature, const char* results,
                    std::function<Values(Node)> lower);

  Registrar& registrar_;
};

void add_activations(Operators& ops);
void add_arithmetic(Operators& ops);
void add_attention(Operators& ops);
void add_control_flow(Operators& ops);
void add_convolutions(Operators& ops);
void add_creation(Operators& ops);
void add_einsum(Operators& ops);
void add_indexing(Operators& ops);
void add_losses(Operators& ops);
void add_matrices(Operators& ops);
void add_normalisation(Operators& ops);
void add_pooling(Operators& ops);
void add_quantisation(Operators& ops);
void add_recurrent(Operators& ops);
void add_reductions(Operators& ops);
void add_resampling(Operators& ops);
void add_shapes(Operators& ops);
void add_suppression(Registrar& registrar);

}  // namespace oarlock::onnx
