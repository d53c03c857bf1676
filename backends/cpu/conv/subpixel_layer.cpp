// A transposed convolution into very few channels whose windows tile the output, as at the end of a
// segmentation model. All the outputs of an input pixel share vectors, which one channel would
// waste.
#include <vector>

#include "conv/layer.hpp"
#include "micro/gemm.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockPixels = 96;
constexpr int64_t kMaxChannels = 7;
constexpr int64_t kMaxKernel = 8;

class SubpixelLayer : public Layer {
 public:
  using Layer::Layer;

  std::string name() const override { return "subpixel"; }

  int64_t packed_size() const override {
    return bias_size() + gemm_.packed_size(spec_.input_channels, width());
  }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t inputs = spec_.input_channels;
    std::vector<float> filter(width() * inputs);
    pack_bias(nullptr, 0, bias_size(), packed);
    for (int64_t column = 0; column < width(); ++column) {
      const int64_t output = column % spec_.output_channels;
      const int64_t tap = column / spec_.output_channels;
      if (weights.bias) packed[column] = weights.bias[output];
      std::copy_n(weights.filter + output * spec_.depth() + tap * inputs, inputs,
                  filter.data() + column * inputs);
    }
    gemm_.pack(filter.data(), 1, inputs, inputs, width(), packed + bias_size());
  }

  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return kBlockPixels * width();
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t pixels = rows * columns / (spec_.rows.kernel * spec_.columns.kernel);
    const int64_t vectors = divide_up(width(), gemm_.lanes);
    return static_cast<double>(pixels) * (0.6 * spec_.input_channels * vectors + 2.0 * width());
  }

  int64_t granule() const override { return spec_.rows.stride; }

  void compute(const Work& work) const override {
    const Span rows = spec_.rows.reach(work.rows, 0);
    const Span columns = spec_.columns.reach(work.columns, 0);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; x += kBlockPixels) {
        const Span block = Span{x, x + kBlockPixels}.within(columns);
        gemm_.multiply({.a = work.input.pixel(y, x),
                        .a_stride = work.input.pixel_stride,
                        .packed = work.packed + bias_size(),
                        .bias = work.packed,
                        .c = work.scratch,
                        .c_stride = width(),
                        .rows = block.size(),
                        .depth = spec_.input_channels,
                        .columns = width(),
                        .lookahead = work.lookahead});
        epilogue_.finish(work.epilogue, &work.scratch, nullptr, 1, 0, block.size() * width());
        spread(work, y, block);
      }
    }
  }

 private:
  int64_t width() const { return spec_.rows.kernel * spec_.columns.kernel * spec_.output_channels; }
  int64_t bias_size() const { return round_up(width(), kLineFloats); }

  void spread(const Work& work, int64_t y, Span block) const {
    const int64_t channels = spec_.output_channels;
    const int64_t across = spec_.columns.kernel;
    const int64_t top = y * spec_.rows.kernel;
    const int64_t from_step = width();
    const int64_t to_step = across * work.output.pixel_stride;
    const Span rows = Span{top, top + spec_.rows.kernel}.within(work.rows);
    for (int64_t tap = 0; tap < across; ++tap) {
      const Span inputs = block.within(
          {divide_up(work.columns.begin - tap, across), divide_up(work.columns.end - tap, across)});
      for (int64_t row = rows.begin; row < rows.end && !inputs.empty(); ++row) {
        const float* const from = work.scratch + (inputs.begin - block.begin) * from_step +
                                  ((row - top) * across + tap) * channels;
        float* const to = work.output.pixel(row, inputs.begin * across + tap);
        for (int64_t c = 0; c < channels; ++c) {
          for (int64_t i = 0; i < inputs.size(); ++i) to[i * to_step + c] = from[i * from_step + c];
        }
      }
    }
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const EpilogueKernels& epilogue_ = kernels<EpilogueKernels>();
};

bool tiles_the_output(const Window& window) {
  return window.transposed && window.kernel == window.stride && window.kernel <= kMaxKernel &&
         window.dilation == 1 && (window.pad_start | window.pad_end | window.output_padding) == 0;
}

}  // namespace

std::unique_ptr<Layer> make_subpixel_layer(const LayerSpec& spec) {
  const Epilogue& epilogue = spec.epilogue;
  const bool same_for_all_channels = !epilogue.slopes && !epilogue.scales && !epilogue.shifts &&
                                     epilogue.residual == Residual::kNone && !spec.gated_output;
  const bool fits = tiles_the_output(spec.rows) && tiles_the_output(spec.columns) &&
                    spec.groups == 1 && spec.output_channels <= kMaxChannels &&
                    same_for_all_channels && !spec.planar_input;
  return fits ? std::make_unique<SubpixelLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
