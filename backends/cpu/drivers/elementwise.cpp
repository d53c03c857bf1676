#include "drivers/elementwise.hpp"

#include "drivers/elementwise_chain.hpp"
#include "drivers/loop_nest.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {
namespace {

class ElementwiseKernel : public sdk::Kernel {
 public:
  explicit ElementwiseKernel(const Elementwise& op) {
    const Chain chain = parse_chain(op.steps, op.inputs);
    formula_ = compile_chain(chain);
    for (int i = 0; i < chain.input_count; ++i) elements_[i] = *element_for(op.inputs[i]);
    elements_[chain.input_count] = *element_for(chain.links.back().operation->result);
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

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Elementwise& op) {
  return std::make_unique<ElementwiseKernel>(op);
}

}  // namespace oarlock::cpu
