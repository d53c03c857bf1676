// A dense window over many channels into very few, as in the heads of detectors and U-Nets. Each
// output is a dot product that reads the input where it lies.
#include "conv/layer.hpp"
#include "micro/isa.hpp"
#include "micro/window_dot.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kBlockPixels = 64;
constexpr int64_t kMinInputChannels = 16;

class NarrowLayer : public Layer {
 public:
  using Layer::Layer;

  std::string name() const override { return "narrow"; }

  int64_t packed_size() const override { return kLineFloats + taps() * tap_size(); }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t inputs = spec_.input_channels;
    pack_bias(weights.bias, spec_.output_channels, packed_size(), packed);
    for (int64_t output = 0; output < spec_.output_channels; ++output) {
      for (int64_t tap = 0; tap < taps(); ++tap) {
        std::copy_n(weights.filter + (output * taps() + tap) * inputs, inputs,
                    packed + kLineFloats + tap * tap_size() + output * padded_channels());
      }
    }
  }

  // Holds the table of input rows.
  int64_t scratch_size(int64_t /*rows*/, int64_t /*columns*/) const override {
    return 2 * spec_.rows.kernel;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t vectors = taps() * padded_channels() / kernels_.lanes;
    return static_cast<double>(rows * columns * spec_.output_channels) * (0.8 * vectors + 6);
  }

  void compute(const Work& work) const override {
    auto* const input_rows = reinterpret_cast<const float**>(work.scratch);
    const int64_t left = work.columns.begin * spec_.columns.stride - work.pad_left;
    for (int64_t y = work.rows.begin; y < work.rows.end; ++y) {
      for (int64_t tap = 0; tap < spec_.rows.kernel; ++tap) {
        const int64_t source = y * spec_.rows.stride - work.pad_top + tap * spec_.rows.dilation;
        const bool real = source >= 0 && source < work.input.height;
        input_rows[tap] = real ? work.input.pixel(source, left) : nullptr;
      }
      for (int64_t x = work.columns.begin; x < work.columns.end; x += kBlockPixels) {
        compute_block(work, input_rows, y, Span{x, x + kBlockPixels}.within(work.columns));
      }
    }
  }

 private:
  int64_t taps() const { return spec_.rows.kernel * spec_.columns.kernel; }
  int64_t padded_channels() const { return round_up(spec_.input_channels, kernels_.lanes); }
  int64_t tap_size() const { return spec_.output_channels * padded_channels(); }

  void compute_block(const Work& work, const float* const* input_rows, int64_t y,
                     Span columns) const {
    float* outputs[kBlockPixels];
    const float* residuals[kBlockPixels];
    work.list_outputs({y, y + 1}, columns, outputs, residuals);
    const Window& window = spec_.columns;
    const int64_t pixel_stride = work.input.pixel_stride;
    const int64_t room = work.input.width + work.pad_left;
    const Span unpadded{divide_up(work.pad_left, window.stride),
                        divide_down(room - window.extent(), window.stride) + 1};
    for (int64_t x = columns.begin; x < columns.end;) {
      const int64_t end = unpadded.contains(x) ? std::min(unpadded.end, columns.end) : x + 1;
      const Span real_taps = Span{divide_up(work.pad_left - x * window.stride, window.dilation),
                                  divide_up(room - x * window.stride, window.dilation)}
                                 .within({0, window.kernel});
      const int64_t first_column =
          (x - work.columns.begin) * window.stride + real_taps.begin * window.dilation;
      kernels_.convolve({.input_rows = input_rows,
                         .kernel_height = spec_.rows.kernel,
                         .first_input = first_column * pixel_stride,
                         .window_stride = window.stride * pixel_stride,
                         .tap_stride = window.dilation * pixel_stride,
                         .taps = real_taps.size(),
                         .channels = spec_.input_channels,
                         .weights = work.packed + kLineFloats + real_taps.begin * tap_size(),
                         .weight_row_stride = window.kernel * tap_size(),
                         .padded_channels = padded_channels(),
                         .bias = work.packed,
                         .output_channels = spec_.output_channels,
                         .outputs = outputs + (x - columns.begin),
                         .pixels = end - x});
      x = end;
    }
    if (work.epilogue.is_empty()) return;
    kernels<EpilogueKernels>().finish(work.epilogue, outputs, residuals, columns.size(), 0,
                                      spec_.output_channels);
  }

  const WindowDotKernels& kernels_ = kernels<WindowDotKernels>();
};

}  // namespace

std::unique_ptr<Layer> make_narrow_layer(const LayerSpec& spec) {
  const bool fits = spec.groups == 1 && spec.rows.kernel * spec.columns.kernel > 1 &&
                    spec.input_channels >= kMinInputChannels && !spec.planar_input &&
                    spec.output_channels <= kernels<WindowDotKernels>().max_output_channels;
  return fits ? std::make_unique<NarrowLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
