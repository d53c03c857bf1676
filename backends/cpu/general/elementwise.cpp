// The record of cpu.elementwise, and what the kernel of every elementwise operator takes.
#include "general/broadcast_rule.hpp"
#include "general/chain.hpp"
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

std::unique_ptr<sdk::Kernel> create(sdk::KernelSetup& setup) {
  const std::optional<Elementwise> op = elementwise_of(setup.op());
  if (!op) return nullptr;
  const DType result = setup.op().result().dtype();
  for (size_t i = 0; i < op->inputs.size(); ++i) {
    setup.operand_takes(i, sdk::kPitched | (op->inputs[i] == result ? sdk::kOverwritable : 0));
  }
  setup.result_takes(0, sdk::kPitched);
  return make_kernel(*op);
}

void infer_fused(sdk::ShapeQuery& query) {
  const sdk::Op op = query.op();
  const DType dtype =
      query.in_run() ? op.result().dtype() : parse_chain(op).links.back().operation->result;
  query.set_result(dtype, broadcast_operands(query, query.operand_count()));
}

}  // namespace

void add_elementwise(sdk::Registrar& registrar) {
  for (const std::string& name : linkable_operators()) {
    registrar.add_kernel("cpu", name, create);
  }
  registrar.add_op({
      .name = "cpu.elementwise",
      .signature = "inputs*; steps: string",
      .doc = "Elementwise operators fused into one sweep. In `steps`, values are numbered with the "
             "inputs first, and the last is the result.",
      .shape_rule = infer_fused,
      .lower = [](sdk::Builder& builder, sdk::Op op) -> sdk::Values {
        const sdk::Values inputs(op.operands().begin(), op.operands().end());
        return {expand_chain(builder, parse_chain(op), inputs)};
      },
      .samples = R"(f32[2,5,19], f32[19], f32[] {steps = "mul %0 %1, add %3 %2, clamp %4 -0.5 0.9"}
f32[3,1,7], f32[4,1] {steps = "less %0 %1, gelu_tanh %0, select %2 %3 %1"}
i64[33], f32[33] {steps = "to_f32 %0, less_equal %2 %1, not %3"})",
  });
  registrar.add_kernel("cpu", "cpu.elementwise", create);
}

}  // namespace oarlock::cpu
