// A layer into very few channels in which each input pixel alone makes a block of outputs, as at
// the end of a segmentation model: a 1x1 convolution, or a transposed one whose windows tile.
// A block's values are the columns of one narrow product.
#include <utility>
#include <vector>

#include "conv/layer.hpp"
#include "micro/copy.hpp"
#include "micro/isa.hpp"
#include "micro/narrow_gemm.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockPixels = 128;
constexpr int64_t kMaxChannels = 7;
constexpr int64_t kMaxKernel = 8;

class SubpixelLayer : public Layer {
 public:
  using Layer::Layer;

  std::string name() const override { return "subpixel"; }

  int64_t packed_size() const override { return gemm_.packed_size(spec_.input_channels, width()); }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t inputs = spec_.input_channels, outputs = spec_.output_channels;
    std::vector<float> filter(width() * inputs), bias(width());
    for (int64_t column = 0; column < width(); ++column) {
      const int64_t output = column % outputs, tap = column / outputs;
      if (weights.bias) bias[column] = weights.bias[output];
      for (int64_t k = 0; k < inputs; ++k) {
        filter[column * inputs + k] =
            weights.filter[weights.depth_major ? k * outputs + output
                                               : output * spec_.depth() + tap * inputs + k];
      }
    }
    gemm_.pack(filter.data(), bias.data(), inputs, width(), packed);
  }

  // The products, and their residuals or one row of outputs.
  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return 2 * products_size();
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t pixels = rows * columns / (spec_.rows.kernel * spec_.columns.kernel);
    const int64_t vectors = divide_up(width(), gemm_.vector_columns);
    return static_cast<double>(pixels * vectors) * (0.15 * spec_.input_channels + 5);
  }

  int64_t granule() const override { return spec_.rows.stride; }

  Size chunk(Size tile) const override {
    const int64_t most = 2 * kBlockPixels * spec_.columns.stride;
    return {spec_.rows.stride, std::min(tile.width, most)};
  }

  void compute(const Work& work) const override {
    const Span rows = spec_.rows.reach(work.rows, 0);
    const Span columns = spec_.columns.reach(work.columns, 0);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; x += kBlockPixels) {
        const Span block = Span{x, x + kBlockPixels}.within(columns);
        const int64_t stride = round_up(block.size(), 8);
        gemm_.multiply({.a = work.input.pixel(y, x),
                        .a_stride = work.input.pixel_stride,
                        .packed = work.packed,
                        .c = work.scratch,
                        .c_stride = stride,
                        .rows = block.size(),
                        .depth = spec_.input_channels,
                        .columns = width(),
                        .lookahead = work.lookahead});
        if (!work.epilogue.is_empty()) {
          float* const residuals = work.scratch + products_size();
          if (work.epilogue.residual != Residual::kNone) {
            gather_residuals(work, y, block, stride, residuals);
          }
          epilogue_.finish(work.epilogue, &work.scratch, &residuals, 1, 0, width() * stride);
        }
        spread(work, y, block, stride);
      }
    }
  }

 private:
  int64_t width() const { return spec_.rows.kernel * spec_.columns.kernel * spec_.output_channels; }
  int64_t products_size() const { return round_up(width(), 4) * kBlockPixels; }

  // Into the layout of the products. Only a 1x1 convolution has a residual.
  void gather_residuals(const Work& work, int64_t y, Span block, int64_t stride, float* to) const {
    float* outputs[kBlockPixels];
    const float* pixels[kBlockPixels];
    work.list_outputs({y, y + 1}, block, outputs, pixels);
    for (int64_t channel = 0; channel < spec_.output_channels; ++channel, to += stride) {
      for (int64_t i = 0; i < stride; ++i) to[i] = i < block.size() ? pixels[i][channel] : 0;
    }
  }

  void spread(const Work& work, int64_t y, Span block, int64_t stride) const {
    const int64_t channels = spec_.output_channels;
    const int64_t across = spec_.columns.kernel;
    const int64_t run = across * channels;
    const int64_t top = y * spec_.rows.kernel, left = block.begin * across;
    const Span rows = Span{top, top + spec_.rows.kernel}.within(work.rows);
    const Span columns = Span{left, block.end * across}.within(work.columns);
    const int64_t pitch = work.column_spacing.step * work.output.pixel_stride;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* line = work.scratch + (row - top) * run * stride;
      if (run > 1) {
        const float* const runs = std::exchange(line, work.scratch + products_size());
        copy_.copy({runs, 1, stride, line, run, 1, block.size(), run, sizeof(float)});
      }
      const float* const from = line + (columns.begin - left) * channels;
      float* const to =
          work.output.pixel(work.row_spacing(row), work.column_spacing(columns.begin));
      if (pitch == channels) {
        std::copy_n(from, columns.size() * channels, to);
      } else {
        copy_.copy({from, channels, 1, to, pitch, 1, columns.size(), channels, sizeof(float)});
      }
    }
  }

  const NarrowGemmKernels& gemm_ = kernels<NarrowGemmKernels>();
  const EpilogueKernels& epilogue_ = kernels<EpilogueKernels>();
  const CopyKernels& copy_ = kernels<CopyKernels>();
};

bool tiles_the_output(const Window& window) {
  return window.transposed && window.kernel == window.stride && window.kernel <= kMaxKernel &&
         window.dilation == 1 && (window.pad_start | window.pad_end | window.output_padding) == 0;
}

}  // namespace

std::unique_ptr<Layer> make_subpixel_layer(const LayerSpec& spec) {
  const Epilogue& epilogue = spec.epilogue;
  const bool same_for_all_channels =
      !epilogue.slopes && !epilogue.scales && !epilogue.shifts && !spec.gated_output;
  const bool tiles = tiles_the_output(spec.rows) && tiles_the_output(spec.columns) &&
                     spec.groups == 1 && spec.output_channels <= kMaxChannels &&
                     epilogue.residual == Residual::kNone;
  const bool narrow = spec.is_pointwise() && !spec.gated_input && spec.input_channels >= 16 &&
                      spec.output_channels <= kernels<NarrowGemmKernels>().vector_columns;
  const bool fits = (tiles || narrow) && spec.input_channels % 4 == 0 && same_for_all_channels &&
                    !spec.planar_input;
  return fits ? std::make_unique<SubpixelLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
