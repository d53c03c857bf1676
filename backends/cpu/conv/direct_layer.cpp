// Pointwise, dense and grouped convolution as one matrix product for each block of pixels.
//
// A pointwise layer reads its input where it lies. Any other first copies the patch that the block
// reads, with its padding, so that every window is the same few runs of memory from its corner.
#include "conv/layer.hpp"
#include "conv/panel_cuts.hpp"
#include "micro/pixels.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockPixels = 144;
// A thin layer needs more pixels to repay setting up a block.
constexpr int64_t kThinBlockPixels = 384;

// One axis of a patch: the span of inputs, or a run for each tap where dilation makes that smaller.
struct PatchAxis {
  PatchAxis(const Window& window, int64_t outputs)
      : by_tap(window.kernel * outputs < window.max_reach(outputs)),
        size(by_tap ? window.kernel * outputs : window.max_reach(outputs)),
        output_step(by_tap ? 1 : window.stride),
        tap_step(by_tap ? outputs : window.dilation),
        runs(by_tap ? window.kernel : 1),
        run_size(by_tap ? outputs : size),
        input_step(by_tap ? window.stride : 1) {}

  bool by_tap;
  int64_t size;
  int64_t output_step;
  int64_t tap_step;
  int64_t runs;
  int64_t run_size;
  int64_t input_step;
};

class DirectLayer : public Layer {
 public:
  explicit DirectLayer(const LayerSpec& spec)
      : Layer(spec),
        group_outputs_(spec.output_channels / spec.groups),
        cuts_(gemm_, group_outputs_),
        bias_size_(round_up(spec.output_channels, kLineFloats)),
        group_size_(gemm_.packed_size(spec.depth(), group_outputs_)) {
    const auto unpadded_tap = [](const Window& window) {
      return window.kernel == 1 && (window.same || (window.pad_start <= 0 && window.pad_end <= 0));
    };
    in_place_ = unpadded_tap(spec.rows) && unpadded_tap(spec.columns) && !spec.planar_input;
    const bool thin = spec.depth() * spec.output_channels <= 1024;
    block_pixels_ = thin ? kThinBlockPixels : kBlockPixels;
    // Squarer blocks copy fewer borders, but thin pixels need long rows to copy quickly.
    block_width_ = in_place_ ? block_pixels_ : spec.input_channels < 16 ? 128 : 24;
    for (int64_t rows = 1; !in_place_ && rows <= block_pixels_; ++rows) {
      max_patch_ =
          std::max(max_patch_, patch_size(rows, std::min(block_width_, block_pixels_ / rows)));
    }
  }

  std::string name() const override {
    return spec_.groups > 1 ? "grouped" : in_place_ ? "pointwise" : "direct";
  }

  int64_t packed_size() const override { return bias_size_ + spec_.groups * group_size_; }

  void pack(const LayerWeights& weights, float* packed) const override {
    pack_bias(weights.bias, spec_.output_channels, bias_size_, packed);
    const int64_t depth = spec_.depth();
    for (int64_t group = 0; group < spec_.groups; ++group) {
      gemm_.pack(weights.filter + group * group_outputs_ * depth,
                 weights.depth_major ? group_outputs_ : 1, weights.depth_major ? 1 : depth, depth,
                 group_outputs_, packed + bias_size_ + group * group_size_);
    }
  }

  int64_t scratch_size(int64_t rows, int64_t columns) const override {
    if (!in_place_) return taps_size() + std::min(max_patch_, patch_size(rows, columns));
    if (gates_weights_) return group_size_;
    return spec_.gated_input ? std::min(block_pixels_, rows * columns) * gated_stride() : 0;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t vectors = spec_.groups * divide_up(group_outputs_, gemm_.lanes);
    const double copying = in_place_ ? 0 : 2.0 * spec_.input_channels / gemm_.lanes;
    return static_cast<double>(rows * columns) *
           (vectors * (0.5 * spec_.depth() + 2) + copying + 3);
  }

  Size chunk(Size tile) const override {
    const int64_t width = block_width(tile.width);
    return {divide_up(tile.height, divide_up(tile.height, block_pixels_ / width)), width};
  }

  int64_t part_count() const override { return spec_.groups > 1 ? 1 : cuts_.count(); }
  int64_t part_start(int64_t part) const override {
    return spec_.groups > 1 ? Layer::part_start(part) : cuts_.start(part);
  }

  void compute(const Work& work) const override {
    const int64_t width = block_width(work.columns.size());
    const int64_t row_blocks = divide_up(work.rows.size(), block_pixels_ / width);
    if (gates_weights_) {
      pixels_.scale_rows(work.packed + bias_size_, work.input_gate, spec_.input_channels,
                         round_up(group_outputs_, gemm_.lanes), work.scratch);
    }
    for (int64_t y = 0; y < row_blocks; ++y) {
      for (int64_t x = work.columns.begin; x < work.columns.end; x += width) {
        compute_block(work, work.rows.piece(y, row_blocks), Span{x, x + width}.within(work.columns),
                      work.more_follows || y + 1 < row_blocks || x + width < work.columns.end);
      }
    }
  }

 private:
  // In whole register tiles, where there is a choice.
  int64_t block_width(int64_t columns) const {
    return std::min(columns, round_up(divide_up(columns, divide_up(columns, block_width_)), 8));
  }
  int64_t taps_size() const {
    return round_up(2 * spec_.rows.kernel * spec_.columns.kernel, kLineFloats);
  }
  int64_t patch_size(int64_t rows, int64_t columns) const {
    return PatchAxis(spec_.rows, rows).size * PatchAxis(spec_.columns, columns).size *
           spec_.input_channels;
  }
  int64_t gated_stride() const { return spread_stride(spec_.input_channels); }

  void compute_block(const Work& work, Span rows, Span columns, bool more_follow) const {
    const float* inputs[kThinBlockPixels];
    float* outputs[kThinBlockPixels];
    const float* residuals[kThinBlockPixels];
    work.list_outputs(rows, columns, outputs, residuals);
    IndirectGemm gemm{.a = inputs,
                      .c = outputs,
                      .residuals = residuals,
                      .rows = rows.size() * columns.size(),
                      .tap_depth = spec_.input_channels / spec_.groups,
                      .packed = work.packed + bias_size_,
                      .bias = work.packed,
                      .columns = group_outputs_,
                      .lookahead = work.lookahead};
    if (in_place_) {
      list_inputs(work, rows, columns, inputs);
    } else {
      copy_patch(work, rows, columns, inputs, gemm);
    }
    if (spec_.groups > 1) return multiply_groups(work, inputs, gemm);
    gemm.panels = cuts_.panels_of(work.channels);
    gemm.epilogue = work.epilogue;
    // Packed weights lie in the order of their use, so the next layer's follow these.
    gemm.upcoming = more_follow ? gemm.packed + work.channels.begin * spec_.depth()
                                : work.packed + packed_size();
    if (gates_weights_) gemm.packed = work.scratch;
    gemm_.multiply_indirect(gemm);
  }

  void multiply_groups(const Work& work, const float** inputs, IndirectGemm gemm) const {
    const int64_t group_inputs = gemm.tap_depth;
    for (int64_t group = 0; group < spec_.groups; ++group) {
      gemm_.multiply_indirect(gemm);
      for (int64_t i = 0; i < gemm.rows; ++i) inputs[i] += group_inputs;
      gemm.packed += group_size_;
      gemm.bias += group_outputs_;
      gemm.c_offset += group_outputs_;
    }
    if (work.epilogue.is_empty()) return;
    kernels<EpilogueKernels>().finish(work.epilogue, gemm.c, gemm.residuals, gemm.rows, 0,
                                      spec_.output_channels);
  }

  void list_inputs(const Work& work, Span rows, Span columns, const float** inputs) const {
    const int64_t step = spec_.columns.stride * work.input.pixel_stride;
    int64_t count = 0;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const float* const row =
          work.input.pixel(y * spec_.rows.stride - work.pad_top,
                           columns.begin * spec_.columns.stride - work.pad_left);
      list_pixels(row, step, columns.size(), inputs + count);
      count += columns.size();
    }
    if (!spec_.gated_input || gates_weights_) return;
    const int64_t stride = gated_stride();
    pixels_.scale(inputs, count, work.input_gate, spec_.input_channels, work.scratch, stride);
    list_pixels<const float>(work.scratch, stride, count, inputs);
  }

  void copy_patch(const Work& work, Span rows, Span columns, const float** inputs,
                  IndirectGemm& gemm) const {
    const PatchAxis down(spec_.rows, rows.size());
    const PatchAxis across(spec_.columns, columns.size());
    const int64_t channels = spec_.input_channels;
    const int64_t row_size = across.size * channels;
    const int64_t top = rows.begin * spec_.rows.stride - work.pad_top;
    const int64_t left = columns.begin * spec_.columns.stride - work.pad_left;
    float* const patch = work.scratch + taps_size();
    float* to = patch;
    for (int64_t run = 0; run < down.runs; ++run) {
      for (int64_t i = 0; i < down.run_size; ++i, to += row_size) {
        copy_patch_row(work.input, top + run * spec_.rows.dilation + i * down.input_step, left,
                       across, to);
      }
    }

    for (int64_t y = 0; y < rows.size(); ++y) {
      const float* const row = patch + y * down.output_step * row_size;
      list_pixels(row, across.output_step * channels, columns.size(), inputs + y * columns.size());
    }
    // Neighbouring taps of a row make one run.
    const bool joined = across.tap_step == 1 && spec_.groups == 1;
    if (joined) gemm.tap_depth *= spec_.columns.kernel;
    auto* const taps = reinterpret_cast<int64_t*>(work.scratch);
    gemm.taps = taps;
    gemm.tap_count = 0;
    for (int64_t y = 0; y < spec_.rows.kernel; ++y) {
      for (int64_t x = 0; x < (joined ? 1 : spec_.columns.kernel); ++x) {
        taps[gemm.tap_count++] = y * down.tap_step * row_size + x * across.tap_step * channels;
      }
    }
  }

  void copy_patch_row(const Image& input, int64_t y, int64_t left, const PatchAxis& across,
                      float* to) const {
    const int64_t channels = spec_.input_channels;
    if (y < 0 || y >= input.height) {
      std::fill_n(to, across.size * channels, 0.0f);
      return;
    }
    const int64_t step = across.input_step;
    for (int64_t run = 0; run < across.runs; ++run, to += across.run_size * channels) {
      const int64_t first = left + run * spec_.columns.dilation;
      Span real{-first, input.width - first};
      if (step > 1) real = {divide_up(real.begin, step), divide_up(real.end, step)};
      real = real.within({0, across.run_size});
      std::fill(to, to + real.begin * channels, 0.0f);
      std::fill(to + real.end * channels, to + across.run_size * channels, 0.0f);
      if (real.empty()) continue;
      pixels_.gather(input.pixel(y, first + real.begin * step), step * input.pixel_stride,
                     input.channel_stride, real.size(), channels, to + real.begin * channels);
    }
  }

  const GemmKernels& gemm_ = kernels_for_rows_of<GemmKernels>(spec_.output_channels / spec_.groups);
  // A layer of one panel has fewer weights to multiply by the gate than a block has inputs.
  bool gates_weights_ = spec_.gated_input && gemm_.panel_count(spec_.output_channels) == 1;
  const PixelKernels& pixels_ =
      spec_.gated_input ? kernels_for_rows_of<PixelKernels>(gates_weights_ ? spec_.output_channels
                                                                           : spec_.input_channels)
                        : kernels<PixelKernels>();
  int64_t group_outputs_;
  PanelCuts cuts_;
  int64_t bias_size_;
  int64_t group_size_;
  bool in_place_;
  int64_t block_pixels_;
  int64_t block_width_;
  int64_t max_patch_ = 0;
};

}  // namespace

std::unique_ptr<Layer> make_direct_layer(const LayerSpec& spec) {
  return std::make_unique<DirectLayer>(spec);
}

}  // namespace oarlock::cpu::conv
