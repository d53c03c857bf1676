// tensor.layer_norm, alone or fused with the residual addition before it.
#include "drivers/layer_norm.hpp"

#include "general/broadcast_rule.hpp"
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

constexpr std::string_view kFused = "cpu.add_layer_norm";

std::unique_ptr<sdk::Kernel> create(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  if (op.operand(0).dtype() != DType::kF32) return nullptr;
  setup.operand_takes(0, sdk::kOverwritable);
  if (!op.is(kFused)) return make_kernel(LayerNorm{op.int_attr("axis"), op.float_attr("epsilon")});
  setup.operand_takes(1, sdk::kOverwritable);
  return make_kernel(AddLayerNorm{op.float_attr("epsilon")});
}

void infer_fused(sdk::ShapeQuery& query) {
  const sdk::Tensor x = query.operand(0);
  for (size_t i = 0; i < 4; ++i) {
    const sdk::Tensor operand = query.operand(i);
    if (!operand) continue;
    const bool ranked = x.rank() > 0 && (i < 2 ? operand.rank() > 0 : operand.rank() == 1);
    const bool unknown =
        ranked && (x.dim(-1) == sdk::kUnknownDim || operand.dim(-1) == sdk::kUnknownDim);
    sdk::require(
        operand.dtype() == DType::kF32 && ranked && (unknown || operand.dim(-1) == x.dim(-1)),
        "needs f32 operands with one last dimension, got ", x, " and ", operand);
  }
  query.set_result(DType::kF32, broadcast_operands(query, 2));
}

sdk::Values lower_fused(sdk::Builder& builder, sdk::Op op) {
  const sdk::Value sum = builder("tensor.add", {op.operand(0), op.operand(1)});
  return {builder("tensor.layer_norm", {sum, op.operand(2), op.operand(3)},
                  {{"axis", sum.rank() - 1}, {"epsilon", op.attr("epsilon")}})};
}

void fuse_addition(sdk::Builder& builder, sdk::Op norm) {
  if (!norm.is("tensor.layer_norm")) return;
  const sdk::Value sum = norm.operand(0);
  const sdk::Op add = sum.producer("tensor.add");
  if (!add || sum.use_count() != 1 || sum.block() != norm.block() || sum.dtype() != DType::kF32 ||
      norm.int_attr("axis") + 1 != static_cast<int64_t>(sum.rank())) {
    return;
  }
  for (const sdk::Value term : add.operands()) {
    if (term.rank() == 0 || term.dim(-1) == sdk::kUnknownDim || term.dim(-1) != sum.dim(-1)) return;
  }
  builder.replace(
      norm, builder(kFused, {add.operand(0), add.operand(1), norm.operand(1), norm.operand(2)},
                    {{"epsilon", norm.attr("epsilon")}}));
}

}  // namespace

void add_layer_norm(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.layer_norm", create);
  registrar.add_op({
      .name = kFused,
      .signature = "x, addend, scale?, bias?; epsilon: float",
      .doc = "The layer norm of `x + addend` over the last axis. Only the other axes broadcast.",
      .shape_rule = infer_fused,
      .lower = lower_fused,
      .samples = R"(f32[2,5,37], f32[2,5,37], f32[37], f32[37] {epsilon = 1e-5}
f32[3,1,8], f32[4,8], none, f32[8] {epsilon = 0.1})",
  });
  registrar.add_kernel("cpu", std::string(kFused), create);
  registrar.add_pass({
      .name = "cpu-fuse-layer-norm",
      .doc = "Moves a residual addition into the layer norm that follows it.",
      .stage = OAR_STAGE_BACKEND,
      .order = kLayerNormFusionOrder,
      .backend = "cpu",
      .run = [](sdk::Builder& builder) { builder.apply_patterns(fuse_addition); },
  });
}

}  // namespace oarlock::cpu
