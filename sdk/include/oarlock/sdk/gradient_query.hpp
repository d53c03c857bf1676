// Writing gradient rules. oarlock/dialect.h has the contract.
#pragma once

#include "oarlock/sdk/ir.hpp"

namespace oarlock::sdk {

class GradientQuery {
 public:
  explicit GradientQuery(oar_gradient_query* abi) : abi_(abi) {}

  oar_gradient_query* abi() const { return abi_; }
  Op op() const { return abi_->op; }
  Value operand(size_t index) const { return op().operand(index); }
  Value result(size_t index = 0) const { return op().result(index); }
  // Null stands for zeros, and never comes for an only result.
  Value result_gradient(size_t index = 0) const {
    return index < op().results().size() ? abi_->result_gradients[index] : nullptr;
  }
  bool wants(size_t operand) const {
    return operand < op().operands().size() && abi_->wanted[operand] != 0;
  }
  // Calls `build` for the gradient of the operand, if that is wanted.
  template <class Build>
  void give(size_t operand, const Build& build) {
    if (wants(operand)) abi_->operand_gradients[operand] = Value(build()).abi();
  }

 private:
  oar_gradient_query* abi_;
};

}  // namespace oarlock::sdk
