// Recurrent layers: one product for the inputs of all steps, and then the recurrence.
#include "device/recurrence.hpp"
#include "ops/layer_runner.hpp"

namespace oarlock::gpu {
namespace {

enum Operand { kX, kInputWeights, kHiddenWeights, kInputBias, kHiddenBias, kH0, kC0, kLengths };

LayerSpec projection_spec() {
  LayerSpec spec;
  spec.transposes_weights = true;
  return spec;
}

class Recurrent final : public DeviceKernel {
 public:
  Recurrent(sdk::KernelSetup& setup, const char* backend)
      : projection_(setup, backend, projection_spec(), kInputWeights),
        is_reversed_(setup.op().bool_attr("reverse")) {
    setup.operand_takes(kX, sdk::kStrided);
    const std::string_view cell = setup.op().string_attr("cell");
    cell_ = cell == "lstm"   ? Cell::kLstm
            : cell == "gru"  ? Cell::kGru
            : cell == "tanh" ? Cell::kTanh
                             : Cell::kRelu;
  }

  void run(const sdk::Call& call) const override {
    Stream& stream = stream_of(call);
    const sdk::Tensor y = call.result(0);
    const Scratch scratch = scratch_of(call);
    if (y.count() > 0) {
      projection_.run(call, projection_of(call, call.scratch()), {},
                      call.scratch() + scratch.partial_sums);
    }
    const auto operand = [&](Operand index) { return source_of(call.operand(index)); };
    launch_recurrence(
        stream, {.cell = cell_,
                 .is_reversed = is_reversed_,
                 .steps = static_cast<int>(y.dim(0)),
                 .batch = static_cast<int>(y.dim(1)),
                 .hidden = static_cast<int>(y.dim(2)),
                 .gates = static_cast<int>(call.operand(kHiddenWeights).dim(0) / y.dim(2)),
                 .weights = operand(kHiddenWeights),
                 .input_bias = operand(kInputBias),
                 .hidden_bias = operand(kHiddenBias),
                 .h0 = operand(kH0),
                 .c0 = operand(kC0),
                 .lengths = operand(kLengths),
                 .y = target_of(y),
                 .h = target_of(call.result(1)),
                 .c = target_of(call.result(2)),
                 .projected = call.scratch(),
                 .state = call.scratch() + scratch.state,
                 .bad_length = fault_flag(
                     stream, "tensor.rnn: a row has the length {}, but there are {} time steps")});
  }

 private:
  // Offsets in bytes. The projected inputs come first.
  struct Scratch {
    size_t state, partial_sums;
  };

  static Dims projected_dims(Frame frame) {
    const sdk::Tensor x = frame.operand(kX);
    return {x.dim(0), x.dim(1), frame.operand(kInputWeights).dim(0)};
  }

  static Scratch scratch_of(Frame frame) {
    const auto bytes = [&](int64_t count, const char* what) {
      check_count(count, what);
      return divide_up(count, 4) * 4 * size_of(computed_in(frame.result().dtype()));
    };
    const size_t projected = bytes(sdk::element_count(projected_dims(frame)), "the gates");
    return {projected, projected + bytes(3 * frame.result(1).count(), "the state")};
  }

  Layer projection_of(Frame frame, void* projected) const {
    Dims dims = projected_dims(frame), strides = sdk::dense_strides(dims);
    oar_tensor y = *frame.result().abi();
    y.data = projected;
    y.dtype = to_abi(computed_in(frame.result().dtype()));
    y.shape = dims.data();
    y.strides = strides.data();
    return projection_.describe(frame.operand(kX), frame.operand(kInputWeights), &y);
  }

  void reserve(sdk::Preparation& preparation) const override {
    preparation.set_scratch(scratch_of(preparation).partial_sums +
                            projection_.plan(preparation, projection_of(preparation, nullptr)));
  }

  LayerRunner projection_;
  bool is_reversed_;
  Cell cell_;
};

}  // namespace

void add_recurrent(Registry& registry) {
  registry.add_kernel<Recurrent>("tensor.rnn", has_real_dtypes, registry.backend());
}

}  // namespace oarlock::gpu
