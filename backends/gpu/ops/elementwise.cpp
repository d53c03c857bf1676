// Elementwise operators, alone and as the fused operator `elementwise`.
#include <algorithm>

#include "ops/functions.hpp"
#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

std::vector<Step> steps_of(sdk::Op op) {
  std::vector<Step> steps;
  for (const sdk::Attr attr : op.attr("steps").as_array()) steps.push_back(parse_step(attr));
  return steps;
}

sdk::Values unfuse_steps(sdk::Builder& builder, sdk::Op op) {
  sdk::Values values(op.operands().begin(), op.operands().end());
  for (const Step& step : steps_of(op)) values.push_back(emit_step(builder, step, values));
  return {builder("tensor.cast", {values.back()}, {{"to", op.type_attr("to")}})};
}

Formula fused_formula(sdk::Op op) {
  const std::vector<Step> steps = steps_of(op);
  const auto formula = compile_formula(op.operands().size(), steps);
  sdk::require(formula && !steps.empty(), "a formula takes up to ", Formula::kMaxInputs,
               " inputs, 1 to ", Formula::kMaxSteps, " steps and ", Formula::kSlots,
               " values at once");
  return *formula;
}

void fused_shape(sdk::ShapeQuery& query) {
  const auto check_dtype = [](DType dtype) {
    sdk::require(dtype == DType::kF32 || dtype == DType::kBool, "a formula takes f32 and bool");
    return dtype;
  };
  if (!query.in_run()) fused_formula(query.op());
  Dims dims;
  for (size_t i = 0; i < query.operand_count(); ++i) {
    check_dtype(query.operand(i).dtype());
    broadcast_into(dims, query.operand(i).dims());
  }
  query.set_result(check_dtype(query.op().type_attr("to").dtype()), dims);
}

class Elementwise final : public DeviceKernel {
 public:
  explicit Elementwise(sdk::KernelSetup& setup) {
    const sdk::Op op = setup.op();
    for (size_t i = 0; i < op.operands().size(); ++i) {
      setup.operand_takes(i, sdk::kStrided | sdk::kOverwritable);
    }
    setup.result_takes(0, sdk::kStrided);
    std::optional<Step> step = step_of(op);
    if (!step) {
      formula_ = fused_formula(op);
      return;
    }
    const DType dtype = op.operands().back().dtype();
    const Bounds bounds = bounds_of(dtype);
    for (double& bound : step->parameters) bound = std::clamp(bound, bounds.lowest, bounds.highest);
    formula_ = *compile_formula(op.operands().size(), {&*step, 1});
    formula_.type = element_of(dtype);
    if (!is_float(dtype)) division_fault_ = step->function->division_fault;
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor y = call.result();
    Sweep sweep{.formula = formula_, .y = target_of(y)};
    Dims strides[Formula::kMaxInputs + 1] = {y.strides()};
    for (size_t i = 0; i < call.operand_count(); ++i) {
      sweep.inputs[i] = source_of(call.operand(i));
      strides[i + 1] = strides_of(call.operand(i), y.rank());
    }
    Loops loops(y.dims(), std::span(strides, call.operand_count() + 1));
    sweep.in_quads = allows_quads(call, loops);
    if (sweep.in_quads) loops.group(4);
    sweep.nest = loops.nest<Formula::kMaxInputs + 1>();
    if (division_fault_) sweep.divided_by_zero = fault_flag(stream_of(call), division_fault_);
    launch_sweep(stream_of(call), sweep);
  }

 private:
  static bool allows_quads(const sdk::Call& call, const Loops& loops) {
    Alignment alignment;
    for (size_t i = 0; i <= call.operand_count(); ++i) {
      const sdk::Tensor tensor = i == 0 ? call.result() : call.operand(i - 1);
      if (tensor.dtype() != DType::kF32) return false;
      const bool is_repeated = i > 0 && loops.levels()[0].strides[i] == 0;
      if (!is_repeated) loops.constrain(alignment.address(tensor.data()), i);
    }
    return alignment.allows_quads();
  }

  Formula formula_;
  const char* division_fault_ = nullptr;
};

}  // namespace

void add_elementwise(Registry& registry) {
  for (const Function& function : operator_functions()) {
    registry.add_kernel<Elementwise>(cat("tensor.", function.name), has_real_dtypes);
  }
  registry.add_op("elementwise",
                  {.signature = "inputs*; steps: array, to: type",
                   .doc = "Elementwise steps on f32 and bool. Each names a function, the inputs or "
                          "earlier steps that it reads, and its parameters.",
                   .shape_rule = fused_shape,
                   .lower = unfuse_steps,
                   .samples = R"(
f32[3,8], f32[8], f32[3,1] {steps = (("mul", [0, 1]), ("clamp", [3], [0.0, 1.5]), ("sub", [2, 4])), to = f32[]}
f32[2,5], bool[5] {steps = (("neg", [0]), ("select", [1, 0, 2]), ("less", [3, 0])), to = bool[]})"});
  registry.add_kernel<Elementwise>(registry.own("elementwise"), any_dtype);
}

}  // namespace oarlock::gpu
