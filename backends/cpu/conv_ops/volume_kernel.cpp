// 3-D convolution, one output plane at a time: the input planes that it reads are laid side by side
// as more channels of a 2-D convolution.
#include "conv_ops/registration.hpp"
#include "conv_ops/run_stages.hpp"
#include "conv_ops/steps.hpp"
#include "conv_ops/weight_memory.hpp"

namespace oarlock::cpu::conv {
namespace {

class VolumeKernel : public sdk::Kernel {
 public:
  VolumeKernel(sdk::KernelSetup& setup, Window planes, const LayerSpec& spec)
      : planes_(planes), chain_({spec}) {
    label = "3-D " + chain_[0].name();
    const sdk::Value filter = setup.op().operand(1);
    const sdk::Value bias = setup.op().operand(2);
    if (!filter.is_constant() || (bias && !bias.is_constant())) return;
    packed_ = static_cast<WeightPool*>(setup.backend_state())->allocate(chain_.packed_offset(1));
    pack(filter.constant().tensor(), bias.constant().tensor(), packed_.get());
    setup.operand_takes(1, sdk::kPacked);
    setup.operand_takes(2, sdk::kPacked);
  }

  void prepare(sdk::Preparation& preparation) const override {
    if (preparation.result().count() == 0) return;
    const sdk::Tensor x = preparation.operand(0);
    const auto threads = static_cast<int64_t>(preparation.thread_count());
    const ChainPlan& plan = preparation.plan(plan_chain(chain_, 1, {x.dim(2), x.dim(3)}, threads));
    preparation.set_scratch(sizeof(float) *
                            (weights_size() + slab_size(x) + threads * plan.thread_scratch));
    preparation.set_flops(2.0 * preparation.result().count() * spec().depth());
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    const sdk::Tensor y = call.result();
    float* const slab = call.scratch<float>() + weights_size();
    if (!packed_) pack(call.operand(1), call.operand(2), call.scratch<float>());
    const int64_t channels = spec().input_channels;
    ChainData data{.input = {{slab, x.dim(2), x.dim(3), x.dim(3) * channels, channels}},
                   .output = {{y.data<float>(), y.dim(2), y.dim(3), y.dim(3) * y.dim(4), y.dim(4)}},
                   .packed = packed_ ? packed_.get() : call.scratch<float>(),
                   .scratch = slab + slab_size(x)};
    for (int64_t image = 0; image < y.dim(0); ++image) {
      for (int64_t plane = 0; plane < y.dim(1); ++plane) {
        call.parallel_for(x.dim(2),
                          [&](size_t row, size_t) { fill_row(x, image, plane, row, slab); });
        run_stages(call, chain_, call.plan<ChainPlan>(), data);
        data.output.image.data += y.dim(2) * y.dim(3) * y.dim(4);
      }
    }
  }

 private:
  const LayerSpec& spec() const { return chain_[0].spec(); }
  int64_t weights_size() const { return packed_ ? 0 : chain_.packed_offset(1); }
  int64_t slab_size(sdk::Tensor x) const {
    return round_up(x.dim(2) * x.dim(3) * spec().input_channels, kLineFloats);
  }

  // From [output, plane, row, column, channel] to [output, row, column, plane, channel].
  void pack(sdk::Tensor filter, sdk::Tensor bias, float* packed) const {
    const int64_t taps = filter.dim(2) * filter.dim(3);
    const int64_t channels = filter.dim(4);
    std::vector<float> moved;
    moved.reserve(filter.count());
    for (int64_t output = 0; output < filter.dim(0); ++output) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t plane = 0; plane < planes_.kernel; ++plane) {
          const float* const from =
              filter.data<float>() + ((output * planes_.kernel + plane) * taps + tap) * channels;
          moved.insert(moved.end(), from, from + channels);
        }
      }
    }
    chain_[0].pack({moved.data(), bias ? bias.data<float>() : nullptr}, packed);
  }

  // Negative where the tap reads no plane.
  int64_t source_plane(int64_t plane, int64_t tap, int64_t count) const {
    const int64_t reach = tap * planes_.dilation - planes_.leading_pad(count);
    if (planes_.transposed && (plane - reach) % planes_.stride != 0) return -1;
    const int64_t source =
        planes_.transposed ? (plane - reach) / planes_.stride : plane * planes_.stride + reach;
    return source < count ? source : -1;
  }

  void fill_row(sdk::Tensor x, int64_t image, int64_t plane, int64_t row, float* slab) const {
    const int64_t runs = x.dim(3) * spec().groups;
    const int64_t run = x.dim(4) / spec().groups;
    for (int64_t tap = 0; tap < planes_.kernel; ++tap) {
      const int64_t source = source_plane(plane, tap, x.dim(1));
      const int64_t first = ((image * x.dim(1) + source) * x.dim(2) + row) * runs;
      for (int64_t i = 0; i < runs; ++i) {
        float* const to = slab + ((row * runs + i) * planes_.kernel + tap) * run;
        if (source < 0) {
          std::fill_n(to, run, 0.0f);
        } else {
          std::copy_n(x.data<float>() + (first + i) * run, run, to);
        }
      }
    }
  }

  Window planes_;
  Chain chain_;
  WeightMemory packed_;  // Null if the weights are packed in each run.
};

std::unique_ptr<sdk::Kernel> create_volume(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  const Ints filter = op.operand(1).dims();
  if (op.operand(0).dtype() != DType::kF32 || filter.size() != 5 ||
      sdk::element_count(filter) <= 0) {
    return nullptr;
  }
  const Step step = Step::of(sdk::Context(op), op.name(), sdk::attrs_of(op));
  const int64_t groups = op.int_attr("groups");
  const LayerSpec spec{.rows = window_of(step, filter, 1),
                       .columns = window_of(step, filter, 2),
                       .input_channels = groups * filter[1] * filter[4],
                       .output_channels = filter[0],
                       .groups = groups};
  if (!is_supported(spec)) return nullptr;
  return std::make_unique<VolumeKernel>(setup, window_of(step, filter, 0), spec);
}

}  // namespace

void add_volume_kernels(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.conv", create_volume);
  registrar.add_kernel("cpu", "tensor.conv_transpose", create_volume);
}

}  // namespace oarlock::cpu::conv
