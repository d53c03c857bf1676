// The fused operator `excitation`.
#include "device/excitation.hpp"

#include "ops/functions.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

enum Operand { kImage, kHiddenWeights, kHiddenBias, kGateWeights, kGateBias };

// Gives the layer's outputs.
int64_t check_layer(const sdk::ShapeQuery& query, Operand first, int64_t inputs) {
  const sdk::Tensor weights = query.operand(first), bias = query.operand(first + 1);
  sdk::require(weights.dtype() == DType::kF32 && weights.rank() == 2 && weights.count() != 0,
               "the weights must be a matrix of f32, but are ", weights);
  sdk::require(may_equal(inputs, weights.dim(0)), "the input has ", inputs,
               " channels, but the weights ", weights, " expect ", weights.dim(0));
  sdk::require(!bias || (bias.dtype() == DType::kF32 && bias.rank() == 1 &&
                         may_equal(bias.dim(0), weights.dim(1))),
               "the bias does not fit the weights ", weights);
  return weights.dim(1);
}

void excitation_shape(sdk::ShapeQuery& query) {
  const sdk::Tensor x = query.operand(kImage);
  sdk::require(x.dtype() == DType::kF32 && x.rank() == 4, "expected an f32 image, got ", x);
  const int64_t hidden = check_layer(query, kHiddenWeights, x.dim(3));
  sdk::require(hidden <= Excitation::kMaxHidden, "there are more than ", Excitation::kMaxHidden,
               " hidden units");
  query.set_result(DType::kF32, {x.dim(0), 1, 1, check_layer(query, kGateWeights, hidden)});
}

sdk::Values unfuse_excitation(sdk::Builder& b, sdk::Op op) {
  sdk::Value value = b("tensor.reduce", {op.operand(kImage)},
                       {{"kind", "mean"}, {"axes", {1, 2}}, {"keep_dims", true}});
  for (const auto& [weights, activation] :
       {std::pair(kHiddenWeights, "hidden_activation"), {kGateWeights, "gate_activation"}}) {
    value = b("tensor.matmul", {value, op.operand(weights)});
    if (const sdk::Value bias = op.operand(weights + 1)) value = b("tensor.add", {value, bias});
    value = emit_activation(b, op.attr(activation), value);
  }
  return {b("tensor.add", {value, b.scalar(DType::kF32, op.float_attr("shift"))})};
}

class ExcitationKernel final : public DeviceKernel {
 public:
  explicit ExcitationKernel(sdk::KernelSetup& setup)
      : multiprocessors_(multiprocessors_of(setup)),
        hidden_activation_(parse_activation(setup.op().attr("hidden_activation"))),
        gate_activation_(parse_activation(setup.op().attr("gate_activation"))),
        shift_(static_cast<float>(setup.op().float_attr("shift"))) {
    setup.operand_takes(kImage, sdk::kPitched);
  }

  void run(const sdk::Call& call) const override {
    Excitation excitation = describe(call);
    excitation.parts = call.scratch<float>();
    launch_excitation(stream_of(call), excitation);
  }

 private:
  void reserve(sdk::Preparation& preparation) const override {
    const Excitation excitation = describe(preparation);
    const int64_t count =
        int64_t{excitation.images} * excitation.parts_per_image() * excitation.hidden.outputs;
    check_count(count, "the partial sums");
    preparation.set_scratch(count * sizeof(float));
  }

  Excitation describe(Frame frame) const {
    // Enough for each thread of a block to have one batch of loads.
    constexpr int64_t kPixelsPerBlock = 128;
    const auto dense = [&](Operand first, Activation activation) {
      return Excitation::Dense{floats_of(frame.operand(first)), floats_of(frame.operand(first + 1)),
                               static_cast<int>(frame.operand(first).dim(1)), activation};
    };
    const sdk::Tensor x = frame.operand(kImage);
    Excitation excitation{.x = floats_of(x),
                          .images = static_cast<int>(x.dim(0)),
                          .pixels = static_cast<int>(x.dim(1) * x.dim(2)),
                          .channels = static_cast<int>(x.dim(3)),
                          .pitch = static_cast<int>(x.pitch()),
                          .hidden = dense(kHiddenWeights, hidden_activation_),
                          .gate = dense(kGateWeights, gate_activation_),
                          .shift = shift_,
                          .y = frame.result().data<float>()};
    const int64_t filling = multiprocessors_ / (x.dim(0) * excitation.slices());
    excitation.pixel_splits = static_cast<int>(
        greater<int64_t>(lesser(filling, divide_up(excitation.pixels, kPixelsPerBlock)), 1));
    return excitation;
  }

  int multiprocessors_;
  Activation hidden_activation_, gate_activation_;
  float shift_;
};

}  // namespace

void add_excitation(Registry& registry) {
  registry.add_op("excitation",
                  {.signature = "x, hidden_weights, hidden_bias?, gate_weights, gate_bias?; "
                                "hidden_activation?: array, gate_activation?: array, "
                                "shift: float = 0.0",
                   .doc = "The mean of an image's pixels through two linear layers, as "
                          "[N, 1, 1, C]. Weights are [inputs, outputs].",
                   .shape_rule = excitation_shape,
                   .lower = unfuse_excitation,
                   .samples = R"(
f32[2,5,6,40], f32[40,6], f32[6], f32[6,35], f32[35] {hidden_activation = ("relu"), gate_activation = ("hard_sigmoid", [0.2, 0.5]), shift = 1.0}
f32[1,20,30,3], f32[3,70], none, f32[70,4])"});
  registry.add_kernel<ExcitationKernel>(registry.own("excitation"), any_dtype);
}

}  // namespace oarlock::gpu
