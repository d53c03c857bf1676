// Transposed convolution as ordinary convolutions, one for each phase of the stride.
//
// The outputs of one phase take the same few taps, so nothing is multiplied by an inserted zero and
// nothing is scattered or added in memory.
#include <vector>

#include "conv/layer.hpp"

namespace oarlock::cpu::conv {
namespace {

// Along one axis, output `q * stride + phase - pad` sums the taps `k` for which `k * dilation`
// leaves that remainder, each times input `q - k * dilation / stride`.
struct Phase {
  Phase(const Window& whole, int64_t remainder) : remainder(remainder) {
    for (int64_t k = whole.kernel; k-- > 0;) {
      if (k * whole.dilation % whole.stride == remainder) taps.push_back(k);
    }
    window.kernel = std::max<int64_t>(1, std::ssize(taps));
    // The phase's layer must be ready to find padding on either side.
    window.pad_start = window.pad_end = 1;
    if (taps.empty()) return;
    lead = taps[0] * whole.dilation / whole.stride;
    if (taps.size() > 1) window.dilation = lead - taps[1] * whole.dilation / whole.stride;
    if (whole.kernel == whole.stride && whole.dilation == 1 && whole.output_padding == 0 &&
        whole.pad_start >= 0 && whole.pad_end >= 0) {
      window.pad_start = window.pad_end = 0;
    }
  }

  int64_t remainder;
  std::vector<int64_t> taps;  // From the one that reads the earliest input.
  int64_t lead = 0;           // How far before `q` that input lies.
  Window window;
};

class TransposedLayer : public Layer {
 public:
  explicit TransposedLayer(const LayerSpec& spec) : Layer(spec) {
    for (int64_t y = 0; y < spec.rows.stride; ++y) {
      for (int64_t x = 0; x < spec.columns.stride; ++x) {
        Part part{Phase(spec.rows, y), Phase(spec.columns, x), packed_size_};
        LayerSpec inner = spec;
        inner.rows = part.rows.window;
        inner.columns = part.columns.window;
        inner.allow_winograd = false;
        if (!part.has_taps()) inner.input_channels = 0, inner.groups = 1;
        part.layer = make_layer(inner);
        packed_size_ += round_up(part.layer->packed_size(), kLineFloats);
        parts_.push_back(std::move(part));
      }
    }
  }

  std::string name() const override { return "transposed"; }

  int64_t packed_size() const override { return packed_size_; }

  void pack(const LayerWeights& weights, float* packed) const override {
    const int64_t channels = spec_.input_channels / spec_.groups;
    std::vector<float> filter;
    for (const Part& part : parts_) {
      filter.clear();
      for (int64_t output = 0; output < spec_.output_channels; ++output) {
        for (const int64_t y : part.rows.taps) {
          for (const int64_t x : part.columns.taps) {
            const float* const tap =
                weights.filter + output * spec_.depth() + (y * spec_.columns.kernel + x) * channels;
            filter.insert(filter.end(), tap, tap + channels);
          }
        }
      }
      part.layer->pack({filter.data(), weights.bias}, packed + part.offset);
    }
  }

  int64_t scratch_size(int64_t rows, int64_t columns) const override {
    int64_t size = 0;
    for (const Part& part : parts_) size = std::max(size, part.layer->scratch_size(rows, columns));
    return size;
  }

  double cycles(int64_t rows, int64_t columns) const override {
    rows = divide_up(rows, spec_.rows.stride);
    columns = divide_up(columns, spec_.columns.stride);
    return static_cast<double>(parts_.size()) * parts_[0].layer->cycles(rows, columns);
  }

  void compute(const Work& work) const override {
    // Every phase of a band runs while the band's input is in cache.
    const int64_t stride = spec_.rows.stride;
    const int64_t band = stride * std::max<int64_t>(1, 256 * stride / work.columns.size());
    for (int64_t y = work.rows.begin; y < work.rows.end; y += band) {
      for (const Part& part : parts_) {
        Work inner = work;
        inner.row_spacing = {stride, part.rows.remainder - work.pad_top};
        inner.column_spacing = {spec_.columns.stride, part.columns.remainder - work.pad_left};
        inner.rows = landing_in(Span{y, y + band}.within(work.rows), inner.row_spacing);
        inner.columns = landing_in(work.columns, inner.column_spacing);
        inner.pad_top = part.rows.lead;
        inner.pad_left = part.columns.lead;
        inner.packed += part.offset;
        if (!inner.rows.empty() && !inner.columns.empty()) part.layer->compute(inner);
      }
    }
  }

 private:
  struct Part {
    Phase rows;
    Phase columns;
    int64_t offset;
    std::unique_ptr<Layer> layer;

    bool has_taps() const { return !rows.taps.empty() && !columns.taps.empty(); }
  };

  static Span landing_in(Span outputs, Spacing spacing) {
    return {divide_up(outputs.begin - spacing.offset, spacing.step),
            divide_up(outputs.end - spacing.offset, spacing.step)};
  }

  std::vector<Part> parts_;
  int64_t packed_size_ = 0;
};

}  // namespace

std::unique_ptr<Layer> make_transposed_layer(const LayerSpec& spec) {
  return spec.rows.transposed ? std::make_unique<TransposedLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
