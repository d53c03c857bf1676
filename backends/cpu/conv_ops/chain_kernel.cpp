// The kernel of cpu.conv_chain. A plain tensor.conv or tensor.conv_transpose is a chain of one.
#include <optional>

#include "conv_ops/registration.hpp"
#include "conv_ops/run_stages.hpp"
#include "conv_ops/steps.hpp"
#include "conv_ops/weight_memory.hpp"

namespace oarlock::cpu::conv {
namespace {

// An image with so few channels is read where it lies, even channels first.
constexpr int64_t kMaxPlanarChannels = 4;

// Any operand as [batch, height, width, channels]. Axes of size 1 get stride 0, and so broadcast.
struct Shaped {
  Shaped(sdk::Tensor tensor, size_t chain_rank) {
    // Where the axes of a tensor of the chain's rank go, from the last.
    const size_t places[] = {3, 2, chain_rank == 4 ? size_t{1} : 0, 0};
    for (size_t i = 0; i < tensor.rank(); ++i) {
      const size_t axis = tensor.rank() - 1 - i;
      dims[places[i]] = tensor.dims()[axis];
      strides[places[i]] = tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis];
    }
    data = tensor.data<float>();
    pitch = tensor.pitch();
  }

  int64_t pixels() const { return dims[0] * dims[1] * dims[2]; }
  // As one long row, if asked.
  Batch batch(bool flat) const {
    if (flat) return {{data, 1, pixels(), 0, pitch}};
    return {{data, dims[1], dims[2], strides[1], strides[2], dims[3] == 1 ? 1 : strides[3]},
            strides[0]};
  }

  float* data;
  int64_t pitch;
  int64_t dims[4] = {1, 1, 1, 1};
  int64_t strides[4] = {0, 0, 0, 0};
};

struct Plan {
  ChainPlan chain;
  bool flat = false;
  // The residual may be larger along axes where the layers give one pixel.
  Size copies{1, 1};
  // Only where the filter's shape is unknown until a run.
  std::unique_ptr<Chain> own_layers;
};

std::string describe(const Chain& chain) {
  std::string text;
  for (int i = 0; i < chain.size(); ++i) {
    const LayerSpec& spec = chain[i].spec();
    text += cat(i > 0 ? ", " : "", chain[i].name());
    if (!spec.is_pointwise()) text += cat(" ", spec.rows.kernel, "x", spec.columns.kernel);
    const int64_t stride = std::max(spec.rows.stride, spec.columns.stride);
    if (stride > 1) text += cat("/", stride);
    text += cat(" ", spec.output_channels);
  }
  return text;
}

double count_flops(const Chain& chain, const ChainPlan& plan) {
  double flops = 0;
  for (int i = 0; i < chain.size(); ++i) {
    const LayerSpec& spec = chain[i].spec();
    const Size size = spec.rows.transposed ? plan.steps[i].input : plan.steps[i].output;
    flops += 2.0 * plan.rounds * plan.batch * size.height * size.width * spec.output_channels *
             spec.depth();
  }
  return flops;
}

class ChainKernel : public sdk::Kernel {
 public:
  // `plain` is the one step of an operation that is not a chain.
  ChainKernel(sdk::KernelSetup& setup, std::optional<Step> plain)
      : plain_(plain), first_weight_(plain ? 1 : size_t{kFirstWeight}) {
    const sdk::Op op = setup.op();
    setup.operand_takes(kInput, sdk::kPitched);
    setup.result_takes(0, sdk::kPitched);
    if (!plain) setup.operand_takes(kResidual, sdk::kPitched);
    if (plain && sdk::element_count(op.operand(1).dims()) == sdk::kUnknownDim) return;

    if (plain) {
      layers_.add_layer(*plain, op.operand(1).dims());
    } else {
      layers_ = layers_of(op);
    }
    std::vector<LayerSpec> specs = layers_.specs();
    LayerSpec& first = specs[0];
    first.planar_input = op.operand(kInput).producer("tensor.transpose") && first.groups == 1 &&
                         first.input_channels <= kMaxPlanarChannels && !first.gated_input;
    if (first.planar_input) setup.operand_takes(kInput, sdk::kStrided);
    chain_ = std::make_unique<Chain>(specs);
    label = describe(*chain_);

    const auto weights = op.operands().subspan(first_weight_);
    if (!std::ranges::all_of(weights, [](sdk::Value w) { return !w || w.is_constant(); })) return;
    packed_ = static_cast<WeightPool*>(setup.backend_state())
                  ->allocate(chain_->packed_offset(chain_->size()));
    pack(*chain_, packed_.get(), [&](size_t index) {
      setup.operand_takes(index, sdk::kPacked);
      return op.operand(index).constant().tensor();
    });
  }

  void prepare(sdk::Preparation& preparation) const override {
    Plan& plan = preparation.plan<Plan>();
    if (preparation.result().count() == 0) return;
    if (!chain_) {
      const LayerSpec spec = layer_spec(*plain_, preparation.operand(1).dims());
      sdk::require(is_supported(spec), "the filter ", preparation.operand(1), " is not supported");
      plan.own_layers = std::make_unique<Chain>(std::vector{spec});
    }
    const Chain& chain = chain_ ? *chain_ : *plan.own_layers;
    const size_t rank = preparation.result().rank();
    const Shaped input(preparation.operand(kInput), rank);
    const Shaped output(preparation.result(), rank);
    plan.flat = treats_pixels_alike(chain) && input.pixels() == output.pixels() &&
                (!has_residual(chain) ||
                 Shaped(preparation.operand(kResidual), rank).pixels() == output.pixels());
    const auto threads = static_cast<int64_t>(preparation.thread_count());
    plan.chain = plan.flat
                     ? plan_chain(chain, 1, {1, input.pixels()}, threads)
                     : plan_chain(chain, output.dims[0], {input.dims[1], input.dims[2]}, threads);
    const Size computed = plan.chain.steps.back().output;
    if (!plan.flat)
      plan.copies = {output.dims[1] / computed.height, output.dims[2] / computed.width};
    preparation.set_scratch(sizeof(float) *
                            (scratch_for_weights(chain) + plan.chain.shared_scratch +
                             threads * plan.chain.thread_scratch));
    preparation.set_flops(count_flops(chain, plan.chain));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const Chain& chain = chain_ ? *chain_ : *plan.own_layers;
    const size_t rank = call.result().rank();
    ChainData data{
        .input = Shaped(call.operand(kInput), rank).batch(plan.flat),
        .output = Shaped(call.result(), rank).batch(plan.flat),
        .residual_repeat = {layers_.residual_row_repeat(), layers_.residual_column_repeat()},
        .packed = packed_ ? packed_.get() : call.scratch<float>(),
        .scratch = call.scratch<float>() + scratch_for_weights(chain)};
    if (!packed_) pack(chain, call.scratch<float>(), [&](size_t i) { return call.operand(i); });
    if (chain[0].spec().gated_input) data.input_gate = gate_of(call.operand(kInputGate));
    if (last_spec(chain).gated_output) data.output_gate = gate_of(call.operand(kOutputGate));
    if (has_residual(chain)) data.residual = Shaped(call.operand(kResidual), rank).batch(plan.flat);

    const Image output = data.output.image;
    const Image residual = data.residual.image;
    for (int64_t y = 0; y < plan.copies.height; ++y) {
      for (int64_t x = 0; x < plan.copies.width; ++x) {
        data.output.image.data = output.pixel(y, x);
        data.residual.image.data =
            residual.pixel(y / data.residual_repeat.height, x / data.residual_repeat.width);
        run_stages(call, chain, plan.chain, data);
      }
    }
  }

 private:
  static const LayerSpec& last_spec(const Chain& chain) { return chain[chain.size() - 1].spec(); }
  static bool has_residual(const Chain& chain) {
    return last_spec(chain).epilogue.residual != Residual::kNone;
  }
  static Gate gate_of(sdk::Tensor gate) {
    return {gate.data<float>(), gate.dim(0) == 1 ? 0 : gate.stride(0)};
  }

  bool treats_pixels_alike(const Chain& chain) const {
    for (int i = 0; i < chain.size(); ++i) {
      const LayerSpec& spec = chain[i].spec();
      if (!spec.is_pointwise() || spec.planar_input || spec.gated_input || spec.gated_output) {
        return false;
      }
    }
    return layers_.residual_row_repeat() == 1 && layers_.residual_column_repeat() == 1;
  }

  int64_t scratch_for_weights(const Chain& chain) const {
    return packed_ ? 0 : chain.packed_offset(chain.size());
  }

  template <class OperandAt>
  void pack(const Chain& chain, float* packed, OperandAt operand_at) const {
    for (int i = 0; i < chain.size(); ++i) {
      const sdk::Tensor filter = operand_at(first_weight_ + 2 * i);
      const sdk::Tensor bias = operand_at(first_weight_ + 2 * i + 1);
      chain[i].pack({filter.data<float>(), bias ? bias.data<float>() : nullptr,
                     !plain_ && layers_.entries()[i].depth_major},
                    packed + chain.packed_offset(i));
    }
  }

  std::optional<Step> plain_;
  size_t first_weight_;
  LayerList layers_{false};
  std::unique_ptr<Chain> chain_;
  WeightMemory packed_;  // Null if the weights are packed in each run.
};

std::unique_ptr<sdk::Kernel> create_plain(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  if (op.operand(0).dtype() != DType::kF32 || op.operand(0).rank() > 4) return nullptr;
  const Step step = Step::of(sdk::Context(op), op.name(), sdk::attrs_of(op));
  sdk::Dims filter = op.operand(1).dims();
  // The channels of any valid filter divide into its groups.
  if (op.operand(1).dim(0) == sdk::kUnknownDim) filter[0] = op.int_attr("groups");
  std::ranges::replace(filter, sdk::kUnknownDim, 1);
  if (!is_supported(layer_spec(step, filter))) return nullptr;
  return std::make_unique<ChainKernel>(setup, step);
}

}  // namespace

void add_chain_kernels(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.conv", create_plain);
  registrar.add_kernel("cpu", "tensor.conv_transpose", create_plain);
  registrar.add_kernel("cpu", std::string(kChainOp), [](sdk::KernelSetup& setup) {
    return std::make_unique<ChainKernel>(setup, std::nullopt);
  });
}

}  // namespace oarlock::cpu::conv
