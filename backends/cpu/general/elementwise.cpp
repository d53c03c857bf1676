// One kernel for every elementwise operator, alone or fused into cpu.elementwise.
#include "general/broadcast_rule.hpp"
#include "general/chain.hpp"
#include "general/loop_nest.hpp"
#include "general/registration.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {
namespace {

class Elementwise : public sdk::Kernel {
 public:
  Elementwise(sdk::KernelSetup& setup, const Chain& chain) : formula_(compile_chain(chain)) {
    const sdk::Op op = setup.op();
    for (int i = 0; i < chain.input_count; ++i) {
      const DType dtype = op.operand(i).dtype();
      elements_[i] = *element_for(dtype);
      setup.operand_takes(i,
                          sdk::kPitched | (dtype == op.result().dtype() ? sdk::kOverwritable : 0));
    }
    elements_[chain.input_count] = *element_for(op.result().dtype());
    setup.result_takes(0, sdk::kPitched);
    for (const Link& link : chain.links) {
      cost_ += link.operation->cost;
      if (chain.links.size() > 1) label += cat(label.empty() ? "" : "+", link.operation->name);
    }
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor y = preparation.result();
    Nest& nest = preparation.plan<Nest>();
    for (size_t axis = 0; axis < y.rank(); ++axis) {
      LoopNest<kTensors>::Offsets strides{};
      for (int i = 0; i < formula_.input_count; ++i) {
        strides[i] = broadcast_stride(preparation.operand(i), y.rank(), axis);
      }
      strides[formula_.input_count] = y.strides()[axis];
      nest.outer.add(y.dims()[axis], strides);
    }
    nest.columns = nest.outer.take_innermost();
    nest.rows = nest.outer.take_innermost();
    // A lone element is contiguous, whatever its strides.
    if (nest.columns.count == 1) nest.columns.strides.fill(1);
    preparation.set_flops(static_cast<double>(y.count()) * formula_.step_count);
  }

  void run(const sdk::Call& call) const override {
    const Nest& nest = call.plan<Nest>();
    nest.for_each_part(call, cost_, [&](const auto& offsets, int64_t rows, int64_t columns) {
      Plane planes[kTensors];
      for (int i = 0; i <= formula_.input_count; ++i) {
        const sdk::Tensor tensor = i < formula_.input_count ? call.operand(i) : call.result();
        planes[i] = {tensor.data<char>() + offsets[i] * size_of(tensor.dtype()),
                     nest.rows.strides[i], nest.columns.strides[i], elements_[i]};
      }
      kernels_.evaluate(formula_, planes, rows, columns);
    });
  }

 private:
  static constexpr size_t kTensors = Formula::kMaxInputs + 1;
  using Nest = PlaneNest<kTensors>;

  const ElementwiseKernels& kernels_ = kernels<ElementwiseKernels>();
  Formula formula_;
  Element elements_[kTensors] = {};
  int64_t cost_ = 0;
};

std::unique_ptr<sdk::Kernel> create_single(sdk::KernelSetup& setup) {
  const std::optional<Link> link = link_for(setup.op());
  if (!link) return nullptr;
  const auto inputs = static_cast<int>(setup.op().operands().size());
  return std::make_unique<Elementwise>(setup, Chain{inputs, {*link}});
}

std::unique_ptr<sdk::Kernel> create_fused(sdk::KernelSetup& setup) {
  return std::make_unique<Elementwise>(setup, parse_chain(setup.op()));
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
    registrar.add_kernel("cpu", name, create_single);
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
  registrar.add_kernel("cpu", "cpu.elementwise", create_fused);
}

}  // namespace oarlock::cpu
