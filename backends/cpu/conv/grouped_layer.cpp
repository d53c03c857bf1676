// Convolution in groups so small that a product for each would leave most lanes idle.
#include <bit>

#include "conv/layer.hpp"
#include "micro/grouped.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockPixels = 24;

class GroupedLayer : public Layer {
 public:
  using Layer::Layer;

  std::string name() const override { return "small groups"; }

  int64_t packed_size() const override { return padded_channels_ * (1 + spec_.depth()); }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t lanes = kernels_.lanes;
    std::fill_n(packed, packed_size(), 0.0f);
    for (int64_t channel = 0; channel < spec_.output_channels; ++channel) {
      float* const to = packed + channel / lanes * lanes * (1 + spec_.depth()) + channel % lanes;
      if (weights.bias) to[0] = weights.bias[channel];
      for (int64_t tap = 0; tap < taps_; ++tap) {
        for (int64_t sum = 0; sum < group_; ++sum) {
          to[(1 + tap * group_ + sum) * lanes] =
              weights.filter[(channel ^ sum) * spec_.depth() + tap * group_ + channel % group_];
        }
      }
    }
  }

  // A pixel of zeros, then the table of inputs.
  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return padded_channels_ + 2 * kBlockPixels * taps_;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t vectors = padded_channels_ / kernels_.lanes;
    return static_cast<double>(rows * columns) *
           (vectors * (0.6 * spec_.depth() + group_ + 2) + 2 * taps_);
  }

  void compute(const Work& work) const override {
    std::fill_n(work.scratch, padded_channels_, 0.0f);
    auto* const inputs = reinterpret_cast<const float**>(work.scratch + padded_channels_);
    float* outputs[kBlockPixels];
    const float* residuals[kBlockPixels];
    int64_t count = 0;
    const auto convolve = [&] {
      kernels_.convolve(
          {inputs, outputs, count, taps_, spec_.output_channels, group_, work.packed});
      if (!work.epilogue.is_empty()) {
        kernels<EpilogueKernels>().finish(work.epilogue, outputs, residuals, count, 0,
                                          spec_.output_channels);
      }
      count = 0;
    };
    for (int64_t y = work.rows.begin; y < work.rows.end; ++y) {
      for (int64_t x = work.columns.begin; x < work.columns.end;) {
        const Span columns = Span{x, x + kBlockPixels - count}.within(work.columns);
        work.list_outputs({y, y + 1}, columns, outputs + count, residuals + count);
        list_inputs(work, y, columns, inputs + count * taps_);
        count += columns.size();
        x = columns.end;
        if (count == kBlockPixels) convolve();
      }
    }
    convolve();
  }

 private:
  void list_inputs(const Work& work, int64_t y, Span columns, const float** table) const {
    for (int64_t down = 0; down < spec_.rows.kernel; ++down) {
      const int64_t row = y * spec_.rows.stride - work.pad_top + down * spec_.rows.dilation;
      const bool is_real = row >= 0 && row < work.input.height;
      const float* const start = is_real ? work.input.pixel(row, 0) : nullptr;
      const Span real{0, is_real ? work.input.width : 0};
      for (int64_t across = 0; across < spec_.columns.kernel; ++across, ++table) {
        const int64_t left = across * spec_.columns.dilation - work.pad_left;
        for (int64_t x = columns.begin; x < columns.end; ++x) {
          const int64_t column = x * spec_.columns.stride + left;
          table[(x - columns.begin) * taps_] =
              real.contains(column) ? start + column * work.input.pixel_stride : work.scratch;
        }
      }
    }
  }

  const GroupedKernels& kernels_ = kernels<GroupedKernels>();
  int64_t group_ = spec_.input_channels / spec_.groups;
  int64_t taps_ = spec_.rows.kernel * spec_.columns.kernel;
  int64_t padded_channels_ = round_up(spec_.output_channels, kLineFloats);
};

}  // namespace

std::unique_ptr<Layer> make_grouped_layer(const LayerSpec& spec) {
  const int64_t group = spec.input_channels / spec.groups;
  const bool fits = spec.groups > 1 && spec.input_channels == spec.output_channels && group > 1 &&
                    group < kernels<GroupedKernels>().lanes &&
                    std::has_single_bit(static_cast<uint64_t>(group)) && !spec.planar_input;
  return fits ? std::make_unique<GroupedLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
