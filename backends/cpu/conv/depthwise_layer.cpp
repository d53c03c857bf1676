#include "conv/depthwise_layer.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockRows = 8;

class DepthwiseLayer : public Layer {
 public:
  DepthwiseLayer(const LayerSpec& spec, SlidingStrips sliding) : Layer(spec), sliding_(sliding) {}

  std::string name() const override { return "depthwise"; }

  int64_t packed_size() const override { return vectors() * lanes_ * (1 + spec_.depth()); }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t taps = spec_.depth();
    std::fill_n(packed, packed_size(), 0.0f);
    for (int64_t channel = 0; channel < spec_.output_channels; ++channel) {
      float* const to = packed + channel / lanes_ * lanes_ * (1 + taps) + channel % lanes_;
      if (weights.bias) to[0] = weights.bias[channel];
      for (int64_t tap = 0; tap < taps; ++tap) {
        to[(1 + tap) * lanes_] = weights.filter[channel * taps + tap];
      }
    }
  }

  // Holds the table of input rows.
  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return 2 * kBlockRows * spec_.rows.kernel;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    return static_cast<double>(rows * round_up(columns, 4) * vectors()) * (0.6 * spec_.depth() + 3);
  }

  // Parts fill cache lines, so that no two threads write to one.
  int64_t part_count() const override { return divide_up(spec_.output_channels, kLineFloats); }
  int64_t part_start(int64_t part) const override {
    return std::min(part * kLineFloats, spec_.output_channels);
  }
  bool is_channelwise() const override { return true; }

  Size chunk(Size tile) const override {
    const Size usual = Layer::chunk({tile.height, divide_up(tile.width, phases_)});
    return {usual.height, usual.width * phases_};
  }

  void compute(const Work& work) const override {
    const bool second_pass = work.needs_second_pass();
    const Span firsts = Span{work.columns.begin, work.columns.begin + phases_}.within(work.columns);
    for (int64_t top = work.rows.begin; top < work.rows.end; top += kBlockRows) {
      const Span rows = Span{top, top + kBlockRows}.within(work.rows);
      for (int64_t first = firsts.begin; first < firsts.end; ++first)
        compute_phase(work, rows, first, second_pass ? Epilogue{} : work.epilogue);
      if (second_pass) work.finish(rows);
    }
  }

 private:
  int64_t vectors() const { return divide_up(spec_.output_channels, lanes_); }

  // Columns `first`, `first + phases_` and so on.
  void compute_phase(const Work& work, Span rows, int64_t first, const Epilogue& epilogue) const {
    const int64_t left = first * spec_.columns.stride - work.pad_left;
    auto* const input_rows = reinterpret_cast<const float**>(work.scratch);
    float* output_rows[kBlockRows];
    const float** input_row = input_rows;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      output_rows[y - rows.begin] =
          work.output.pixel(work.row_spacing(y), work.column_spacing(first));
      for (int64_t tap = 0; tap < spec_.rows.kernel; ++tap) {
        const int64_t source = y * spec_.rows.stride - work.pad_top + tap * spec_.rows.dilation;
        const bool real = source >= 0 && source < work.input.height;
        *input_row++ = real ? work.input.pixel(source, left) : nullptr;
      }
    }
    const auto in_phase = [&](int64_t count) {
      return phases_ == 1 ? count : divide_up(count, phases_);
    };
    kernels_.convolve(
        {.input_rows = input_rows,
         .input_stride = work.input.pixel_stride * phases_,
         .first_real_column = in_phase(-left),
         .last_real_column = in_phase(work.input.width - left),
         .output_rows = output_rows,
         .output_stride = work.output.pixel_stride * work.column_spacing.step * phases_,
         .rows = rows.size(),
         .columns = in_phase(work.columns.end - first),
         .first_channel = work.channels.begin,
         .last_channel = work.channels.end,
         .kernel_height = spec_.rows.kernel,
         .kernel_width = spec_.columns.kernel,
         .rows_overlap = spec_.rows.stride == 1 && spec_.rows.dilation == 1,
         .column_stride = spec_.columns.stride,
         .column_dilation = phases_ == 1 ? spec_.columns.dilation : 1,
         .weights = work.packed,
         .epilogue = epilogue,
         .lookahead = work.lookahead,
         .sliding = sliding_});
  }

  SlidingStrips sliding_;
  const DepthwiseKernels& kernels_ = kernels_for_rows_of<DepthwiseKernels>(spec_.output_channels);
  int64_t lanes_ = kernels_.lanes;
  // Outputs one dilation apart make an undilated layer of their own, which shares its loads.
  int64_t phases_ = spec_.columns.stride == 1 ? spec_.columns.dilation : 1;
};

}  // namespace

std::unique_ptr<Layer> make_depthwise_layer_with(const LayerSpec& spec, SlidingStrips sliding) {
  const bool fits = spec.groups > 1 && spec.groups == spec.input_channels &&
                    spec.groups == spec.output_channels && !spec.planar_input;
  return fits ? std::make_unique<DepthwiseLayer>(spec, sliding) : nullptr;
}

std::unique_ptr<Layer> make_depthwise_layer(const LayerSpec& spec) {
  return make_depthwise_layer_with(spec, {});
}

}  // namespace oarlock::cpu::conv
