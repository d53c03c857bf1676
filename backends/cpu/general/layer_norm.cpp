// tensor.layer_norm, alone or fused with the residual addition before it.
#include "general/broadcast_rule.hpp"
#include "general/loop_nest.hpp"
#include "general/registration.hpp"
#include "micro/isa.hpp"
#include "micro/normalize.hpp"

namespace oarlock::cpu {
namespace {

constexpr std::string_view kFused = "cpu.add_layer_norm";

class LayerNorm : public sdk::Kernel {
 public:
  explicit LayerNorm(sdk::KernelSetup& setup)
      : terms_(setup.op().is(kFused) ? 2 : 1),
        axis_(terms_ == 2 ? setup.op().result().rank() - 1 : setup.op().int_attr("axis")),
        epsilon_(static_cast<float>(setup.op().float_attr("epsilon"))) {
    for (size_t i = 0; i < terms_; ++i) setup.operand_takes(i, sdk::kOverwritable);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), addend = call.operand(terms_ - 1), y = call.result();
    LoopNest<2> outer;
    for (size_t axis = 0; axis < axis_; ++axis) {
      outer.add(y.dims()[axis],
                {broadcast_stride(x, y.rank(), axis), broadcast_stride(addend, y.rank(), axis)});
    }
    const auto rows = outer.take_innermost();
    const int64_t columns = sdk::element_count(y.dims().subspan(axis_));
    const auto optional = [&](size_t index) {
      return call.operand(index) ? call.operand(index).data<float>() : nullptr;
    };
    const auto normalize = [&](int64_t plane, int64_t row, int64_t count) {
      const auto offsets = outer.offsets(plane);
      kernels_.layer_norm({
          .x = x.data<float>() + offsets[0] + row * rows.strides[0],
          .addend =
              terms_ == 2 ? addend.data<float>() + offsets[1] + row * rows.strides[1] : nullptr,
          .scale = optional(terms_),
          .bias = optional(terms_ + 1),
          .y = y.data<float>() + (plane * rows.count + row) * columns,
          .x_stride = rows.strides[0],
          .addend_stride = rows.strides[1],
          .rows = count,
          .columns = columns,
          .epsilon = epsilon_,
      });
    };
    for_ranges(
        call, outer.count() * rows.count, 3 * columns,
        [&](int64_t begin, int64_t end, size_t) { for_runs(begin, end, rows.count, normalize); });
  }

 private:
  const NormalizeKernels& kernels_ = kernels<NormalizeKernels>();
  size_t terms_;
  size_t axis_;
  float epsilon_;
};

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
  registrar.add_kernel("cpu", "tensor.layer_norm", create_for_f32<LayerNorm>);
  registrar.add_op({
      .name = kFused,
      .signature = "x, addend, scale?, bias?; epsilon: float",
      .doc = "The layer norm of `x + addend` over the last axis. Only the other axes broadcast.",
      .shape_rule = infer_fused,
      .lower = lower_fused,
      .samples = R"(f32[2,5,37], f32[2,5,37], f32[37], f32[37] {epsilon = 1e-5}
f32[3,1,8], f32[4,8], none, f32[8] {epsilon = 0.1})",
  });
  registrar.add_kernel("cpu", std::string(kFused), create_for_f32<LayerNorm>);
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
