#include "drivers/conv_chain.hpp"

#include "drivers/run_stages.hpp"

namespace oarlock::cpu::conv {
namespace {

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

Gate gate_of(sdk::Tensor gate) {
  return {gate.data<float>(), gate.dim(0) == 1 ? 0 : gate.stride(0)};
}

// The planner multiplies sizes, and no tensor bounds the images between layers.
void check_image_sizes(const Chain& chain, int64_t batch, Size size) {
  constexpr double kMostFloats = 0x1p36;
  for (int i = 0; i < chain.size(); ++i) {
    const LayerSpec& spec = chain[i].spec();
    size = {spec.rows.output_size(size.height), spec.columns.output_size(size.width)};
    const int64_t dims[] = {batch, size.height, size.width, spec.output_channels};
    double floats = 1;
    for (const int64_t dim : dims) floats *= static_cast<double>(std::max<int64_t>(dim, 1));
    sdk::require(floats <= kMostFloats, "a layer's result of shape ", AsShape{dims},
                 " is too large");
  }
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

}  // namespace

ChainKernel::ChainKernel(ConvChain op, WeightPool& pool) : op_(std::move(op)), chain_(op_.layers) {
  if (!op_.weights[0].filter) return;
  packed_ = pool.allocate(chain_.packed_offset(chain_.size()));
  for (int i = 0; i < chain_.size(); ++i) {
    chain_[i].pack(op_.weights[i], packed_.get() + chain_.packed_offset(i));
  }
}

void ChainKernel::prepare(sdk::Preparation& preparation) const {
  if (preparation.result().count() > 0) preparation.plan(plan_for(preparation));
}

void ChainKernel::run(const sdk::Call& call) const { run(call, call.plan<Plan>()); }

ChainKernel::Plan ChainKernel::plan_for(sdk::Preparation& preparation) const {
  Plan plan;
  const size_t rank = preparation.result().rank();
  const Shaped input(preparation.operand(kInput), rank);
  const Shaped output(preparation.result(), rank);
  check_image_sizes(chain_, output.dims[0], {input.dims[1], input.dims[2]});
  plan.flat =
      treats_pixels_alike() && input.pixels() == output.pixels() &&
      (!has_residual() || Shaped(preparation.operand(kResidual), rank).pixels() == output.pixels());
  const auto threads = static_cast<int64_t>(preparation.thread_count());
  plan.chain = plan.flat
                   ? plan_chain(chain_, 1, {1, input.pixels()}, threads)
                   : plan_chain(chain_, output.dims[0], {input.dims[1], input.dims[2]}, threads);
  const Size computed = plan.chain.steps.back().output;
  if (!plan.flat) plan.copies = {output.dims[1] / computed.height, output.dims[2] / computed.width};
  preparation.set_scratch(sizeof(float) * (scratch_for_weights() + plan.chain.shared_scratch +
                                           threads * plan.chain.thread_scratch));
  preparation.set_flops(count_flops(chain_, plan.chain));
  return plan;
}

void ChainKernel::run(const sdk::Call& call, const Plan& plan) const {
  const size_t rank = call.result().rank();
  ChainData data{.input = Shaped(call.operand(kInput), rank).batch(plan.flat),
                 .output = Shaped(call.result(), rank).batch(plan.flat),
                 .residual_repeat = op_.residual_repeat,
                 .packed = packed_ ? packed_.get() : call.scratch<float>(),
                 .scratch = call.scratch<float>() + scratch_for_weights()};
  if (!packed_) pack_operands(call);
  if (chain_[0].spec().gated_input) data.input_gate = gate_of(call.operand(kInputGate));
  if (last_spec().gated_output) data.output_gate = gate_of(call.operand(kOutputGate));
  if (has_residual()) data.residual = Shaped(call.operand(kResidual), rank).batch(plan.flat);

  const Image output = data.output.image;
  const Image residual = data.residual.image;
  for (int64_t y = 0; y < plan.copies.height; ++y) {
    for (int64_t x = 0; x < plan.copies.width; ++x) {
      data.output.image.data = output.pixel(y, x);
      data.residual.image.data =
          residual.pixel(y / data.residual_repeat.height, x / data.residual_repeat.width);
      run_stages(call, chain_, plan.chain, data);
    }
  }
}

bool ChainKernel::treats_pixels_alike() const {
  for (const LayerSpec& spec : op_.layers) {
    if (!spec.is_pointwise() || spec.planar_input || spec.gated_input || spec.gated_output) {
      return false;
    }
  }
  return op_.residual_repeat.height == 1 && op_.residual_repeat.width == 1;
}

void ChainKernel::pack_operands(const sdk::Call& call) const {
  for (int i = 0; i < chain_.size(); ++i) {
    const sdk::Tensor filter = call.operand(op_.first_weight + 2 * i);
    const sdk::Tensor bias = call.operand(op_.first_weight + 2 * i + 1);
    chain_[i].pack(
        {filter.data<float>(), bias ? bias.data<float>() : nullptr, op_.weights[i].depth_major},
        call.scratch<float>() + chain_.packed_offset(i));
  }
}

std::unique_ptr<sdk::Kernel> make_kernel(ConvChain op, WeightPool& pool) {
  return std::make_unique<ChainKernel>(std::move(op), pool);
}

}  // namespace oarlock::cpu::conv
