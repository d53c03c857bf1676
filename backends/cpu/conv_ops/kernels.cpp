#include "conv_ops/kernels.hpp"

#include "conv_ops/registration.hpp"

namespace oarlock::cpu::conv {
namespace {

// An image with so few channels is read where it lies, even channels first.
constexpr int64_t kMaxPlanarChannels = 4;

std::string label_of(const Chain& chain) {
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

Step step_of(sdk::Op plain) {
  return Step::of(sdk::Context(plain), plain.name(), sdk::attrs_of(plain));
}

// Null pointers unless the operands from `first` on are all constants.
LayerWeights constant_weights(sdk::Op op, size_t first, size_t layer) {
  const auto is_fixed = [](sdk::Value weight) { return !weight || weight.is_constant(); };
  if (!std::ranges::all_of(op.operands().subspan(first), is_fixed)) return {nullptr};
  const sdk::Variable filter = op.operand(first + 2 * layer).constant();
  const sdk::Variable bias = op.operand(first + 2 * layer + 1).constant();
  return {filter.tensor().data<float>(), bias ? bias.tensor().data<float>() : nullptr};
}

void mark_packed(sdk::KernelSetup& setup, size_t first) {
  for (size_t i = first; i < setup.op().operands().size(); ++i)
    setup.operand_takes(i, sdk::kPacked);
}

WeightPool& pool_of(const sdk::KernelSetup& setup) {
  return *static_cast<WeightPool*>(setup.backend_state());
}

class OwningChainKernel : public ChainKernel {
 public:
  OwningChainKernel(DescribedChain described, WeightPool& pool)
      : ChainKernel(std::move(described.chain), pool), layers_(std::move(described.layers)) {
    label = label_of(chain());
  }

 private:
  LayerList layers_;
};

// For a filter whose shape only a run tells.
class LateChainKernel : public sdk::Kernel {
 public:
  LateChainKernel(Step step, WeightPool& pool) : step_(step), pool_(pool) {}

  void prepare(sdk::Preparation& preparation) const override {
    if (preparation.result().count() == 0) return;
    const LayerSpec spec = layer_spec(step_, preparation.operand(1).dims());
    sdk::require(is_supported(spec), "the filter ", preparation.operand(1), " is not supported");
    Plan& plan = preparation.plan<Plan>();
    plan.kernel = std::make_unique<ChainKernel>(
        ConvChain{.layers = {spec}, .weights = {{nullptr}}, .first_weight = 1}, pool_);
    plan.inner = plan.kernel->plan_for(preparation);
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    plan.kernel->run(call, plan.inner);
  }

 private:
  struct Plan {
    std::unique_ptr<ChainKernel> kernel;
    ChainKernel::Plan inner;
  };

  Step step_;
  WeightPool& pool_;
};

std::unique_ptr<sdk::Kernel> create(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  setup.operand_takes(kInput, sdk::kPitched);
  setup.result_takes(0, sdk::kPitched);
  if (op.is(kChainOp)) {
    setup.operand_takes(kResidual, sdk::kPitched);
  } else if (std::ranges::count(op.operand(1).dims(), sdk::kUnknownDim) > 0) {
    return std::make_unique<LateChainKernel>(step_of(op), pool_of(setup));
  }
  DescribedChain described = describe_chain(op);
  const ConvChain& chain = described.chain;
  if (chain.layers[0].planar_input) setup.operand_takes(kInput, sdk::kStrided);
  if (chain.weights[0].filter) mark_packed(setup, chain.first_weight);
  return std::make_unique<OwningChainKernel>(std::move(described), pool_of(setup));
}

std::unique_ptr<sdk::Kernel> create_plain(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  if (op.operand(0).dtype() != DType::kF32 || op.operand(0).rank() > 4) return nullptr;
  sdk::Dims filter = op.operand(1).dims();
  // The channels of any valid filter divide into its groups.
  if (op.operand(1).dim(0) == sdk::kUnknownDim) filter[0] = op.int_attr("groups");
  std::ranges::replace(filter, sdk::kUnknownDim, 1);
  if (!is_supported(layer_spec(step_of(op), filter))) return nullptr;
  return create(setup);
}

std::unique_ptr<sdk::Kernel> create_volume(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  const Ints filter = op.operand(1).dims();
  if (op.operand(0).dtype() != DType::kF32 || filter.size() != 5 ||
      sdk::element_count(filter) <= 0) {
    return nullptr;
  }
  const ConvVolume volume = describe_volume(op);
  if (!is_supported(volume.layer)) return nullptr;
  if (volume.weights.filter) mark_packed(setup, 1);
  return make_kernel(volume, pool_of(setup));
}

}  // namespace

DescribedChain describe_chain(sdk::Op op) {
  const bool is_plain = !op.is(kChainOp);
  LayerList layers = is_plain ? LayerList(false) : layers_of(op);
  if (is_plain) layers.add_layer(step_of(op), op.operand(1).dims());
  ConvChain chain{
      .layers = layers.specs(),
      .residual_repeat = {layers.residual_row_repeat(), layers.residual_column_repeat()},
      .first_weight = is_plain ? 1 : size_t{kFirstWeight}};
  LayerSpec& first = chain.layers[0];
  first.planar_input = op.operand(kInput).producer("tensor.transpose") && first.groups == 1 &&
                       first.input_channels <= kMaxPlanarChannels && !first.gated_input;
  for (const LayerList::Entry& entry : layers.entries()) {
    chain.weights.push_back(constant_weights(op, chain.first_weight, chain.weights.size()));
    chain.weights.back().depth_major = entry.depth_major;
  }
  return {std::move(layers), std::move(chain)};
}

ConvVolume describe_volume(sdk::Op op) {
  const Step step = step_of(op);
  const Ints filter = op.operand(1).dims();
  const int64_t groups = op.int_attr("groups");
  return {.planes = window_of(step, filter, 0),
          .layer = {.rows = window_of(step, filter, 1),
                    .columns = window_of(step, filter, 2),
                    .input_channels = groups * filter[1] * filter[4],
                    .output_channels = filter[0],
                    .groups = groups},
          .weights = constant_weights(op, 1, 0)};
}

void add_conv_kernels(sdk::Registrar& registrar) {
  for (const char* name : {"tensor.conv", "tensor.conv_transpose"}) {
    registrar.add_kernel("cpu", name, create_plain);
    registrar.add_kernel("cpu", name, create_volume);
  }
  registrar.add_kernel("cpu", std::string(kChainOp), create);
}

}  // namespace oarlock::cpu::conv
