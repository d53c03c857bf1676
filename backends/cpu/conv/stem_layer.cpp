// The first layer of an image model: a small window over a few planes.
#include "conv/layer.hpp"
#include "micro/pixels.hpp"
#include "micro/stem.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kMaxInputChannels = 4;
// With more, a matrix product uses each input that it reads often enough.
constexpr int64_t kMaxOutputChannels = 48;
// A block's padded copy stays in L1.
constexpr Size kBlock{4, 96};

class StemLayer : public Layer {
 public:
  using Layer::Layer;

  std::string name() const override { return "stem"; }

  int64_t packed_size() const override { return vectors() * kernels_.lanes * (1 + spec_.depth()); }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t lanes = kernels_.lanes;
    const int64_t inputs = spec_.input_channels;
    const float* filter = weights.filter;
    std::fill_n(packed, packed_size(), 0.0f);
    for (int64_t channel = 0; channel < spec_.output_channels; ++channel) {
      float* const to = packed + channel / lanes * lanes * (1 + spec_.depth()) + channel % lanes;
      if (weights.bias) to[0] = weights.bias[channel];
      for (int64_t y = 0; y < spec_.rows.kernel; ++y) {
        for (int64_t x = 0; x < kStemTaps; ++x) {
          for (int64_t input = 0; input < inputs; ++input)
            to[(1 + (y * inputs + input) * kStemTaps + x) * lanes] = *filter++;
        }
      }
    }
  }

  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return spec_.rows.max_reach(kBlock.height) * spec_.input_channels * line_stride_;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    return static_cast<double>(rows * round_up(columns, kStemGranule)) *
           (vectors() * (0.5 * spec_.depth() + 2) + 2);
  }

  void compute(const Work& work) const override {
    for (int64_t y = work.rows.begin; y < work.rows.end; y += kBlock.height) {
      const Span rows = Span{y, y + kBlock.height}.within(work.rows);
      for (int64_t x = work.columns.begin; x < work.columns.end; x += kBlock.width)
        compute_block(work, rows, Span{x, x + kBlock.width}.within(work.columns));
      if (work.needs_second_pass()) work.finish(rows);
    }
  }

 private:
  int64_t vectors() const { return divide_up(spec_.output_channels, kernels_.lanes); }

  void compute_block(const Work& work, Span rows, Span columns) const {
    copy_lines(work, rows, columns);
    const int64_t row_step = spec_.rows.stride * spec_.input_channels * line_stride_;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      kernels_.convolve(
          {.input = work.scratch + (y - rows.begin) * row_step,
           .line_stride = line_stride_,
           .lines = spec_.rows.kernel * spec_.input_channels,
           .stride = spec_.columns.stride,
           .output = work.output.pixel(work.row_spacing(y), work.column_spacing(columns.begin)),
           .output_stride = work.output.pixel_stride * work.column_spacing.step,
           .pixels = columns.size(),
           .channels = spec_.output_channels,
           .weights = work.packed,
           .epilogue = work.needs_second_pass() ? Epilogue{} : work.epilogue,
           .lookahead = work.lookahead});
    }
  }

  void copy_lines(const Work& work, Span rows, Span columns) const {
    const Image& input = work.input;
    const Span down = spec_.rows.reach(rows, work.pad_top);
    const Span across = spec_.columns.reach(columns, work.pad_left);
    const int64_t size = spec_.columns.max_reach(round_up(columns.size(), kStemGranule));
    float* line = work.scratch;
    for (int64_t y = down.begin; y < down.end; ++y) {
      const bool is_real = y >= 0 && y < input.height;
      const Span real = Span{0, is_real ? input.width : 0}.within(across);
      const int64_t skipped = real.begin - across.begin;
      for (int64_t channel = 0; channel < spec_.input_channels; ++channel, line += line_stride_) {
        std::fill(line, line + skipped, 0.0f);
        std::fill(line + skipped + real.size(), line + size, 0.0f);
        if (real.empty()) continue;
        pixels_.gather(input.pixel(y, real.begin) + channel * input.channel_stride,
                       input.pixel_stride, 1, real.size(), 1, line + skipped);
      }
    }
  }

  const StemKernels& kernels_ = kernels_for_rows_of<StemKernels>(spec_.output_channels);
  const PixelKernels& pixels_ = kernels<PixelKernels>();
  int64_t line_stride_ = spread_stride(spec_.columns.max_reach(kBlock.width));
};

}  // namespace

std::unique_ptr<Layer> make_stem_layer(const LayerSpec& spec) {
  const auto is_small = [](const Window& window) {
    return window.kernel == kStemTaps && window.stride <= 2 && window.dilation == 1;
  };
  const bool fits = spec.planar_input && spec.groups == 1 && is_small(spec.rows) &&
                    is_small(spec.columns) && spec.input_channels <= kMaxInputChannels &&
                    spec.output_channels <= kMaxOutputChannels;
  return fits ? std::make_unique<StemLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
