#include "emitter.hpp"

namespace oarlock::tensor {
namespace {

Lowering lowering_of(Steps steps, bool widen) {
  return [steps, widen](Builder& builder, Op op) -> Values {
    Emitter emit(builder, op, widen);
    return {emit.cast(steps(emit, emit.operand(0)), op.operand(0).dtype())};
  };
}

}  // namespace

Emitter::Emitter(Builder& builder, Op op, bool widen)
    : builder_(builder), op_(op), dtype_(op.operand(0).dtype()) {
  if (widen && (dtype_ == DType::kF16 || dtype_ == DType::kBF16)) dtype_ = DType::kF32;
}

Value Emitter::operand(size_t index) {
  const Value value = op_.operand(index);
  return value && is_float(value.dtype()) ? cast(value, dtype_) : value;
}

Value Emitter::operator()(std::string_view name, ValueList operands, const Attrs& attrs) {
  return builder_(cat("tensor.", name), operands, attrs);
}

Value Emitter::cast(Value value, DType dtype) {
  if (value.dtype() == dtype) return value;
  return (*this)("cast", {value}, {{"to", builder_.tensor_type(dtype)}});
}

Lowering decompose_exactly(Steps steps) { return lowering_of(steps, false); }

Lowering decompose(Steps steps) { return lowering_of(steps, true); }

}  // namespace oarlock::tensor
