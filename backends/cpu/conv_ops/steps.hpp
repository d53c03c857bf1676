// The form of cpu.conv_chain: a list of steps, each standing for one tensor operation on the result
// of the step before.
//
// A step is an array of the operator's name and then its attributes, as names and values by turns.
// A layer (a convolution or a matmul) takes the next filter and bias among the weights. Any other
// second operand is the step's `with`: constant floats, or the name of one of the chain's operands.
#pragma once

#include "drivers/conv_chain.hpp"
#include "oarlock/sdk/builder.hpp"

namespace oarlock::cpu::conv {

inline constexpr std::string_view kChainOp = "cpu.conv_chain";

inline constexpr std::string_view kOperandNames[] = {"x", "input_gate", "output_gate", "residual"};

class Step {
 public:
  explicit Step(sdk::Attr attr);
  static Step of(sdk::Context context, std::string_view name, const sdk::Attrs& attrs);

  sdk::Attr whole() const { return whole_; }
  std::string_view name() const { return items_[0].as_string(); }
  bool is_layer() const;
  // Null if absent.
  sdk::Attr attr(std::string_view key) const;
  // Without `with` and `repeat`.
  sdk::Attrs operator_attrs() const;
  // The chain's operand that `with` names; kInput if it names none.
  ChainOperand operand() const;

 private:
  sdk::Attr whole_;
  std::span<const sdk::Attr> items_;
};

std::vector<Step> steps_of(sdk::Op chain);

// A convolution's window along one of its spatial axes.
Window window_of(Step layer, Ints filter_dims, size_t axis);

// A layer's windows and channels. A 1-D convolution and a matmul work on one row.
LayerSpec layer_spec(Step layer, Ints filter_dims);

// Whether the window is one that the algorithms take.
bool is_supported(const LayerSpec& spec);

// Turns steps into layers with epilogues.
class LayerList {
 public:
  struct Entry {
    LayerSpec spec;
    bool depth_major = false;
    std::vector<float> slopes;
    std::vector<float> scales;
    std::vector<float> shifts;
  };

  explicit LayerList(bool allow_winograd) : allow_winograd_(allow_winograd) {}

  // Each gives false, and changes nothing, if the step cannot follow those before it.
  bool add_layer(Step step, Ints filter_dims);
  bool add_other(Step step);

  const std::vector<Entry>& entries() const { return entries_; }
  // They point into this list.
  std::vector<LayerSpec> specs() const;
  int64_t residual_row_repeat() const { return repeat_[0]; }
  int64_t residual_column_repeat() const { return repeat_[1]; }

 private:
  // How far the last layer's epilogue has come.
  enum class Progress { kLayer, kActivation, kScale, kShift, kClosed };

  bool add_operand_step(Step step);
  bool add_affine(Step step);
  bool add_activation(Step step);

  bool allow_winograd_;
  std::vector<Entry> entries_;
  Progress progress_ = Progress::kLayer;
  bool gated_input_ = false;
  int64_t repeat_[2] = {1, 1};
};

// Fails if the operation is not a well-formed chain.
LayerList layers_of(sdk::Op chain);

}  // namespace oarlock::cpu::conv
