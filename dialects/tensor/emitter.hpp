// Short names for what decompositions create.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::tensor {

using namespace sdk;

class Emitter {
 public:
  // With `widen`, 16-bit floats are read as f32, so that the steps add no rounding of their own.
  Emitter(Builder& builder, Op op, bool widen);

  Op op() const { return op_; }
  // Null if omitted.
  Value operand(size_t index);
  // Creates `tensor.<name>`.
  Value operator()(std::string_view name, ValueList operands, const Attrs& attrs = {});
  // A scalar of the dtype in which the steps compute.
  Value number(double value) { return builder_.scalar(dtype_, value); }
  Value ints(const Dims& values) { return builder_.ints(Ints(values)); }
  Value cast(Value value, DType dtype);

 private:
  Builder& builder_;
  Op op_;
  DType dtype_;
};

using Steps = Value (*)(Emitter& emit, Value x);

// For an operator whose result has the dtype of `x`, its first operand.
Lowering decompose_exactly(Steps steps);
// The same, with 16-bit floats computed in f32.
Lowering decompose(Steps steps);

}  // namespace oarlock::tensor
