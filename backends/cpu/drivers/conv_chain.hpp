// The kernel of cpu.conv_chain. A plain tensor.conv or tensor.conv_transpose is a chain of one.
#pragma once

#include "conv/chain.hpp"
#include "drivers/weight_memory.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu::conv {

enum ChainOperand : size_t { kInput, kInputGate, kOutputGate, kResidual, kFirstWeight };

struct ConvChain {
  std::vector<LayerSpec> layers;  // What they point to must outlive the kernel.
  // For each layer. Without filters, they are read from the operands in each run.
  std::vector<LayerWeights> weights;
  Size residual_repeat{1, 1};
  size_t first_weight = kFirstWeight;  // The operand of the first filter.
};

class ChainKernel : public sdk::Kernel {
 public:
  struct Plan {
    ChainPlan chain;
    bool flat = false;
    // The residual may be larger along axes where the layers give one pixel.
    Size copies{1, 1};
  };

  ChainKernel(ConvChain op, WeightPool& pool);

  void prepare(sdk::Preparation& preparation) const override;
  void run(const sdk::Call& call) const override;
  // For a kernel that keeps this one inside its own plan.
  Plan plan_for(sdk::Preparation& preparation) const;
  void run(const sdk::Call& call, const Plan& plan) const;

  const Chain& chain() const { return chain_; }

 private:
  const LayerSpec& last_spec() const { return op_.layers.back(); }
  bool has_residual() const { return last_spec().epilogue.residual != Residual::kNone; }
  bool treats_pixels_alike() const;
  int64_t scratch_for_weights() const { return packed_ ? 0 : chain_.packed_offset(chain_.size()); }
  void pack_operands(const sdk::Call& call) const;

  ConvChain op_;
  Chain chain_;
  WeightMemory packed_;  // Null if the weights are packed in each run.
};

std::unique_ptr<sdk::Kernel> make_kernel(ConvChain op, WeightPool& pool);

}  // namespace oarlock::cpu::conv
