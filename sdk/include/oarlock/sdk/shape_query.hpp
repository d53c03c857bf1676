// What a shape rule sees. oar_shape_query says when it is called and what is known then.
#pragma once

#include "oarlock/sdk/ir.hpp"

namespace oarlock::sdk {

class ShapeQuery {
 public:
  explicit ShapeQuery(oar_shape_query* abi) : abi_(abi) {}

  Op op() const { return abi_->op; }
  // False while the program is built, when dimensions may be kUnknownDim.
  bool in_run() const { return abi_->known == nullptr; }
  size_t operand_count() const { return abi_->operand_count; }
  // False if omitted. Has data if it is a constant, or a `$` operand in a run.
  Tensor operand(size_t index) const {
    return index < operand_count() ? abi_->operands + index : nullptr;
  }

  // Whether `ints` can be called: the operand has a known, small number of elements.
  bool has_ints(size_t index) const {
    const int64_t count = operand(index).count();
    return count >= 0 && count <= static_cast<int64_t>(Dims::kCapacity);
  }
  // The elements of a small integer operand, with kUnknownElement for those not known yet.
  Dims ints(size_t index) const {
    const Tensor tensor = operand(index);
    require(has_ints(index), "expected a short list of known length, got ", tensor);
    if (tensor.data()) return tensor.ints();
    if (!in_run() && abi_->known[index].size > 0) return from_abi(abi_->known[index]);
    return Dims::filled(tensor.count(), kUnknownElement);
  }

  void set_result(DType dtype, const Dims& dims) { set_result(0, dtype, dims); }
  void set_result(size_t result, DType dtype, const Dims& dims) {
    check(abi_->set_shape(abi_, result, to_abi(dtype), to_abi(Ints(dims))));
  }
  void set_result_type(size_t result, Type type) {
    check(abi_->set_type(abi_, result, type.abi()));
  }
  // After `set_result`.
  void set_known(size_t result, Ints elements) {
    check(abi_->set_known(abi_, result, to_abi(elements)));
  }

 private:
  oar_shape_query* abi_;
};

}  // namespace oarlock::sdk
