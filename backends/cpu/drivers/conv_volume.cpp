#include "drivers/conv_volume.hpp"

#include "drivers/run_stages.hpp"

namespace oarlock::cpu::conv {
namespace {

class VolumeKernel : public sdk::Kernel {
 public:
  VolumeKernel(const ConvVolume& op, WeightPool& pool) : planes_(op.planes), chain_({op.layer}) {
    label = "3-D " + chain_[0].name();
    if (!op.weights.filter) return;
    packed_ = pool.allocate(chain_.packed_offset(1));
    pack(op.weights, packed_.get());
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
    if (!packed_) {
      const sdk::Tensor bias = call.operand(2);
      pack({call.operand(1).data<float>(), bias ? bias.data<float>() : nullptr},
           call.scratch<float>());
    }
    const int64_t channels = spec().input_channels;
    ChainData data{.input = {{slab, x.dim(2), x.dim(3), x.dim(3) * channels, channels}},
                   .output = {{y.data<float>(), y.dim(2), y.dim(3), y.dim(3) * y.dim(4), y.dim(4)}},
                   .packed = packed_ ? packed_.get() : call.scratch<float>(),
                   .scratch = slab + slab_size(x)};
    // No memory bounds the height of planes without columns.
    const int64_t slab_rows = x.dim(3) > 0 ? x.dim(2) : 0;
    for (int64_t image = 0; image < y.dim(0); ++image) {
      for (int64_t plane = 0; plane < y.dim(1); ++plane) {
        call.parallel_for(slab_rows,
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
  void pack(const LayerWeights& weights, float* packed) const {
    const int64_t taps = spec().rows.kernel * spec().columns.kernel;
    const int64_t channels = spec().input_channels / spec().groups / planes_.kernel;
    std::vector<float> moved;
    moved.reserve(spec().output_channels * spec().depth());
    for (int64_t output = 0; output < spec().output_channels; ++output) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t plane = 0; plane < planes_.kernel; ++plane) {
          const float* const from =
              weights.filter + ((output * planes_.kernel + plane) * taps + tap) * channels;
          moved.insert(moved.end(), from, from + channels);
        }
      }
    }
    chain_[0].pack({moved.data(), weights.bias}, packed);
  }

  // Negative where the tap reads no plane.
  int64_t source_plane(int64_t plane, int64_t tap, int64_t count) const {
    const int64_t reach = tap * planes_.dilation - planes_.leading_pad(count);
    if (planes_.transposed && (plane - reach) % planes_.stride != 0) return -1;
    const int64_t source =
        planes_.transposed ? (plane - reach) / planes_.stride : plane * planes_.stride + reach;
    return source >= 0 && source < count ? source : -1;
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

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const ConvVolume& op, WeightPool& pool) {
  return std::make_unique<VolumeKernel>(op, pool);
}

}  // namespace oarlock::cpu::conv
