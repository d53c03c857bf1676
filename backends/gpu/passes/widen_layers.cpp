// Layers of 16-bit floats sum in f32 and round once. Spelling that out lets them use the tiled
// kernels.
#include "passes/fusions.hpp"

namespace oarlock::gpu {
namespace {

sdk::Value cast(sdk::Builder& builder, sdk::Value value, DType to) {
  const sdk::Op op = builder.create("tensor.cast", {value}, {{"to", builder.tensor_type(to)}});
  if (!value.is_constant()) return op.result();
  const sdk::Value folded = builder.constant(builder.evaluate(op)[0]);
  builder.erase(op);
  return folded;
}

}  // namespace

void widen_layers(sdk::Builder& builder) {
  builder.apply_patterns([](sdk::Builder& rewriter, sdk::Op op) {
    if (!is_layer(op)) return;
    const DType dtype = op.result().dtype();
    if (dtype != DType::kF16 && dtype != DType::kBF16) return;
    rewriter.insert_before(op);
    rewriter.set_location(op.location());
    sdk::Values operands;
    for (const sdk::Value operand : op.operands()) {
      operands.push_back(operand ? cast(rewriter, operand, DType::kF32) : operand);
    }
    rewriter.replace(op, cast(rewriter, rewriter(op.name(), operands, sdk::attrs_of(op)), dtype));
  });
}

}  // namespace oarlock::gpu
