// One convolution with its epilogue, able to compute any rectangle of its output on one thread.
// A value's bits never depend on the rectangle that it was computed in.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "conv/geometry.hpp"
#include "micro/epilogue.hpp"
#include "micro/lookahead.hpp"

namespace oarlock::cpu::conv {

class Layer;
struct LayerSpec;

// Gives null for what it cannot or should not take.
using Algorithm = std::unique_ptr<Layer> (*)(const LayerSpec& spec);

// From the best to the worst. Generated code names a few instead, and so links no others.
std::span<const Algorithm> all_algorithms();

struct LayerSpec {
  Window rows;
  Window columns;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;
  Epilogue epilogue;
  bool planar_input = false;  // Channels are not side by side.
  bool gated_input = false;   // Only for a pointwise layer.
  bool gated_output = false;
  bool allow_winograd = false;
  std::span<const Algorithm> algorithms = all_algorithms();  // Tried before the direct one.

  bool is_pointwise() const { return rows.is_identity() && columns.is_identity() && groups == 1; }
  // The terms of one output's sum.
  int64_t depth() const { return rows.kernel * columns.kernel * (input_channels / groups); }
};

// The filter is [output channel, row, column, input channel of the group].
struct LayerWeights {
  const float* filter;
  const float* bias = nullptr;
  bool depth_major = false;  // A pointwise filter is [input channel, output channel] instead.
};

// Where a layer's pixel `i` lies in the output: at `i * step + offset`.
struct Spacing {
  int64_t step = 1;
  int64_t offset = 0;

  int64_t operator()(int64_t i) const { return i * step + offset; }
};

// An image that is added to the output, with each of its pixels repeated.
struct ResidualImage {
  Image image;
  int64_t row_repeat = 1;
  int64_t column_repeat = 1;
};

struct Work {
  Image input;
  Image output;
  Span rows;
  Span columns;
  Span channels;  // Cut at `part_start`.
  int64_t pad_top = 0;
  int64_t pad_left = 0;
  Spacing row_spacing;
  Spacing column_spacing;
  Epilogue epilogue;
  ResidualImage residual;
  const float* input_gate = nullptr;
  const float* packed = nullptr;
  float* scratch = nullptr;
  Lookahead* lookahead = nullptr;
  bool more_follows = false;  // The same weights are used again next.

  // Lists the pixels of a rectangle, row by row. Residuals only if the epilogue has them.
  void list_outputs(Span some_rows, Span some_columns, float** outputs,
                    const float** residuals) const;

  // For a layer whose kernel applies only activations: whether it must leave the epilogue to
  // `finish`, which applies it to whole rows.
  bool needs_second_pass() const {
    return !epilogue.fits_in_registers() || epilogue.residual != Residual::kNone;
  }
  void finish(Span some_rows) const;
};

// Sizes count floats. Packed weights and scratch are aligned to a cache line.
class Layer {
 public:
  explicit Layer(const LayerSpec& spec) : spec_(spec) {}
  virtual ~Layer() = default;

  const LayerSpec& spec() const { return spec_; }
  virtual std::string name() const = 0;

  virtual int64_t packed_size() const = 0;
  virtual void pack(const LayerWeights& weights, float* packed) const = 0;

  // Enough for any rectangle up to this size.
  virtual int64_t scratch_size(int64_t rows, int64_t columns) const = 0;
  virtual void compute(const Work& work) const = 0;

  // What the planner asks.
  // A guess at the time of a rectangle with every channel, all data being in cache.
  virtual double cycles(int64_t rows, int64_t columns) const = 0;
  // The same for work that every cut of the channels repeats.
  virtual double shared_cycles(int64_t /*rows*/, int64_t /*columns*/) const { return 0; }
  // The piece of a tile to compute at once, when this layer is alone in its stage.
  virtual Size chunk(Size tile) const;
  // The pieces that the output channels can be cut into.
  virtual int64_t part_count() const { return 1; }
  virtual int64_t part_start(int64_t part) const { return part == 0 ? 0 : spec_.output_channels; }
  // Each output channel reads only the same input channel.
  virtual bool is_channelwise() const { return false; }
  // Rectangles waste work unless their edges are multiples of this.
  virtual int64_t granule() const { return 1; }
  // Takes only its own chunks and reads past its window's reach, so it shares no stage.
  virtual bool runs_alone() const { return false; }

 protected:
  LayerSpec spec_;
};

// Picks the algorithm, from the specification alone: no shape is known yet.
std::unique_ptr<Layer> make_layer(const LayerSpec& spec);

// The algorithms. The last takes any layer that is not transposed.
std::unique_ptr<Layer> make_depthwise_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_grouped_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_fourier_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_winograd_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_narrow_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_stem_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_subpixel_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_transposed_layer(const LayerSpec& spec);
std::unique_ptr<Layer> make_direct_layer(const LayerSpec& spec);

// Copies a bias, or zeros for none, and pads it with zeros to `size`.
void pack_bias(const float* bias, int64_t channels, int64_t size, float* packed);

}  // namespace oarlock::cpu::conv
