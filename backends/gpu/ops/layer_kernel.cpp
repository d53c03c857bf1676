// The kernel of both convolutions, of matmul and of the fused operator `layer`.
#include "ops/functions.hpp"
#include "ops/layer_runner.hpp"

namespace oarlock::gpu {
namespace {

PerChannel per_channel(sdk::Tensor values) {
  return {floats_of(values), values && values.count() > 1 ? 1 : 0};
}

Gate gate_of(sdk::Tensor gate) {
  return {floats_of(gate), gate ? static_cast<int>(strides_of(gate)[0]) : 0};
}

class LayerKernel final : public DeviceKernel {
 public:
  LayerKernel(sdk::KernelSetup& setup, const char* backend)
      : LayerKernel(setup, backend, LayerSpec(setup.op())) {}

  void run(const sdk::Call& call) const override {
    Layer layer = describe(call);
    Source wide_bias;
    if (layer.x.type == Element::kF32) {
      layer.input_gate = gate_of(call.operand(kInputGate));
      layer.epilogue = epilogue_of(call);
    } else {
      wide_bias = source_of(call.operand(kBias));
    }
    runner_.run(call, layer, wide_bias, call.scratch());
  }

 private:
  LayerKernel(sdk::KernelSetup& setup, const char* backend, const LayerSpec& spec)
      : runner_(setup, backend, spec, kWeights) {
    const sdk::Op op = setup.op();
    // A wide image is better transposed by tiles than gathered across its channels for each tap.
    constexpr int64_t kFewChannels = 4;
    const bool gathers =
        spec.is_matmul || op.operand(kWeights).dim(-1) * spec.groups <= kFewChannels;
    setup.operand_takes(kInput, gathers ? sdk::kStrided : sdk::kPitched);
    if (spec.is_matmul) setup.operand_takes(kWeights, sdk::kStrided);
    setup.operand_takes(kResidual, sdk::kPitched);
    setup.result_takes(0, sdk::kPitched);
    fixed_.activation = parse_activation(op.attr("activation"));
    fixed_.residual_last = op.attr("residual_last") && op.bool_attr("residual_last");
    if (const sdk::Attr repeat = op.attr("repeat")) {
      int* bits = fixed_.repeat_bits + kSpatialAxes - repeat.as_ints().size();
      for (const uint64_t factor : repeat.as_ints()) *bits++ = std::countr_zero(factor);
    }
  }

  void reserve(sdk::Preparation& preparation) const override {
    const Layer layer = describe(preparation);
    preparation.set_scratch(runner_.plan(preparation, layer));
    preparation.set_flops(2.0 * layer.batches * layer.rows * layer.columns * layer.depth);
  }

  Layer describe(Frame frame) const {
    return runner_.describe(frame.operand(kInput), frame.operand(kWeights), frame.result());
  }

  Epilogue epilogue_of(Frame frame) const {
    Epilogue epilogue = fixed_;
    epilogue.bias = per_channel(frame.operand(kBias));
    epilogue.slope = per_channel(frame.operand(kSlope));
    epilogue.scale = per_channel(frame.operand(kScale));
    epilogue.shift = per_channel(frame.operand(kShift));
    epilogue.gate = gate_of(frame.operand(kGate));
    if (const sdk::Tensor residual = frame.operand(kResidual)) {
      epilogue.residual = residual.data<float>();
      epilogue.residual_strides = image_strides(strides_of(residual, frame.result().rank()));
    }
    return epilogue;
  }

  LayerRunner runner_;
  Epilogue fixed_;  // What the attributes say.
};

}  // namespace

void add_layer_kernels(Registry& registry) {
  add_tiling_options(registry);
  for (const std::string& name : {std::string("tensor.conv"), std::string("tensor.conv_transpose"),
                                  std::string("tensor.matmul"), registry.own("layer")}) {
    registry.add_kernel<LayerKernel>(name, has_real_dtypes, registry.backend());
  }
}

}  // namespace oarlock::gpu
