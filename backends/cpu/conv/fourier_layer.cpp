// Convolution by Fourier transforms, for large filters. A 9x9 one takes under three multiplications
// for each output instead of 81. micro/fourier.hpp has the mathematics.
#include <utility>

#include "conv/layer.hpp"
#include "micro/fourier.hpp"
#include "micro/gemm.hpp"

namespace oarlock::cpu::conv {
namespace {

// The input channels whose spectra exist at once.
constexpr int64_t kDepthBlock = 64;
// A block of tiles shares the work of making the filter's spectrum.
constexpr int64_t kFewestTiles = 8, kMostTiles = 28;
// The outputs along a tile's side. Small tiles serve images with too few large ones to share it.
constexpr int64_t kLargestSide = 24;
int64_t small_side(int64_t kernel) { return std::min<int64_t>(8, 17 - kernel); }
int64_t large_side(int64_t kernel) {
  return (33 - kernel) / small_side(kernel) * small_side(kernel);
}

constexpr int64_t kMostSmallTiles = 64;

struct Tiling {
  const FourierTransforms& transforms;
  int64_t side;
  int64_t spectrum_stride;  // Padded, so that one position of many spectra fits in cache.

  Tiling(const FourierTransforms& transforms, int64_t side, int64_t lanes)
      : transforms(transforms),
        side(side),
        spectrum_stride(transforms.size * transforms.size * lanes + 5 * kLineFloats) {}

  int64_t frequencies() const { return transforms.size / 2; }
  int64_t count(int64_t rows, int64_t columns) const {
    return divide_up(rows, side) * divide_up(columns, side);
  }

  template <class Body>
  void for_each_tile(const Work& work, Body body) const {
    for (int64_t y = work.rows.begin; y < work.rows.end; y += side) {
      for (int64_t x = work.columns.begin; x < work.columns.end; x += side) {
        body(Span{y, y + side}.within(work.rows), Span{x, x + side}.within(work.columns));
      }
    }
  }
};

class FourierLayer : public Layer {
 public:
  explicit FourierLayer(const LayerSpec& spec)
      : Layer(spec),
        kernel_(spec.rows.kernel),
        filter_(fourier_.filters[(kernel_ - kMinFourierKernel) / 2]),
        lanes_(gemm_.lanes),
        output_vectors_(divide_up(spec.output_channels, lanes_)),
        depth_block_(round_up(
            divide_up(spec.input_channels, divide_up(spec.input_channels, kDepthBlock)), lanes_)),
        large_(fourier_.tile32, large_side(kernel_), lanes_),
        small_(fourier_.tile16, small_side(kernel_), lanes_) {
    while (gemm_.panel_count((panel_vectors_ + 1) * lanes_) == 1) ++panel_vectors_;
  }

  std::string name() const override { return "fourier"; }

  int64_t packed_size() const override {
    return bias_size() + spec_.input_channels * output_vectors_ * weight_size();
  }

  // By input channel, vector of output channels, and tap.
  void pack(const LayerWeights& weights, float* packed) const override {
    pack_bias(weights.bias, spec_.output_channels, packed_size(), packed);
    const int64_t inputs = spec_.input_channels, taps = kernel_ * kernel_;
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t output = 0; output < spec_.output_channels; ++output) {
        const float* const from = weights.filter + output * spec_.depth() + input;
        float* const to = packed + weight_offset(input, output / lanes_) + output % lanes_;
        for (int64_t tap = 0; tap < taps; ++tap) to[tap * lanes_] = from[tap * inputs];
      }
    }
    filter_.split(packed + bias_size(), inputs * output_vectors_);
  }

  int64_t scratch_size(int64_t rows, int64_t columns) const override {
    return std::max(
        place_buffers(large_, large_.count(rows, columns)).end,
        place_buffers(small_, std::min(kMostSmallTiles, small_.count(rows, columns))).end);
  }

  double cycles(int64_t rows, int64_t columns) const override {
    constexpr int64_t kPositions = 256, kTransform = 12000, kFilterPosition = 70;
    const int64_t tiles = large_.count(rows, columns);
    const int64_t position =
        tiles * kFourierProducts / 2 + divide_up(tiles, block_tiles()) * kFilterPosition;
    return static_cast<double>(output_vectors_) *
           (spec_.input_channels * kPositions * position + tiles * kTransform);
  }
  double shared_cycles(int64_t rows, int64_t columns) const override {
    return 16000.0 * large_.count(rows, columns) * divide_up(spec_.input_channels, lanes_);
  }

  int64_t part_count() const override { return divide_up(output_vectors_, 2); }
  int64_t part_start(int64_t part) const override {
    return std::min(spec_.output_channels, 2 * part * lanes_);
  }
  int64_t granule() const override { return large_.side; }
  bool runs_alone() const override { return true; }

  Size chunk(Size tile) const override {
    const auto even = [&](int64_t size, int64_t most) {
      const int64_t tiles = divide_up(size, granule());
      return divide_up(tiles, divide_up(tiles, most));
    };
    const int64_t columns = even(tile.width, block_tiles());
    return {even(tile.height, block_tiles() / columns) * granule(), columns * granule()};
  }

  void compute(const Work& work) const override {
    const int64_t small_tiles = small_.count(spec_.rows.output_size(work.input.height),
                                             spec_.columns.output_size(work.input.width));
    const Tiling& tiling = small_tiles <= kMostSmallTiles ? small_ : large_;
    const Buffers buffers =
        place_buffers(tiling, tiling.count(work.rows.size(), work.columns.size()));
    const Span vectors{work.channels.begin / lanes_, divide_up(work.channels.end, lanes_)};
    const int64_t panels = divide_up(vectors.size(), panel_vectors_);
    for (int64_t first = 0; first < spec_.input_channels; first += depth_block_) {
      const Span inputs = Span{first, first + depth_block_}.within({0, spec_.input_channels});
      transform_inputs(work, tiling, inputs, work.scratch + buffers.inputs);
      for (int64_t panel = 0; panel < panels; ++panel) {
        for (int64_t across = 0; across < tiling.frequencies(); ++across) {
          multiply(work, tiling, buffers, inputs, vectors.piece(panel, panels), across);
        }
      }
    }
    transform_outputs(work, tiling, vectors, work.scratch + buffers.sums);
  }

 private:
  // Offsets in the scratch. `a`, `b` and `c` hold a matrix for each of a position's products.
  struct Buffers {
    int64_t tiles;
    int64_t inputs, sums, half_filter, a, b, c, end;
    int64_t a_size, b_size, c_size;
  };

  int64_t bias_size() const { return round_up(spec_.output_channels, kLineFloats); }
  int64_t weight_size() const { return kernel_ * kernel_ * lanes_; }
  int64_t weight_offset(int64_t input, int64_t vector) const {
    return bias_size() + (input * output_vectors_ + vector) * weight_size();
  }
  int64_t block_tiles() const {
    return std::clamp(kMostTiles * kDepthBlock / spec_.output_channels, kFewestTiles, kMostTiles);
  }

  Buffers place_buffers(const Tiling& tiling, int64_t tiles) const {
    const int64_t width = panel_vectors_ * lanes_;
    Buffers buffers{.tiles = tiles,
                    .a_size = spread_stride(tiles * depth_block_),
                    .b_size = spread_stride(depth_block_ * width),
                    .c_size = spread_stride(tiles * width)};
    const auto take = [&](int64_t floats) {
      return std::exchange(buffers.end, buffers.end + round_up(floats, kLineFloats));
    };
    buffers.inputs = take(tiles * depth_block_ / lanes_ * tiling.spectrum_stride);
    buffers.sums = take(tiles * output_vectors_ * tiling.spectrum_stride);
    buffers.half_filter = take(2 * kernel_ * depth_block_ * width);
    buffers.a = take(kFourierProducts * buffers.a_size);
    buffers.b = take(kFourierProducts * buffers.b_size);
    buffers.c = take(kFourierProducts * buffers.c_size);
    return buffers;
  }

  void transform_inputs(const Work& work, const Tiling& tiling, Span channels,
                        float* spectrum) const {
    const Image& image = work.input;
    tiling.for_each_tile(work, [&](Span output_rows, Span output_columns) {
      const int64_t top = output_rows.begin - work.pad_top,
                    left = output_columns.begin - work.pad_left;
      const Span rows = Span{-top, image.height - top}.within({0, tiling.transforms.size});
      const Span columns = Span{-left, image.width - left}.within({0, tiling.transforms.size});
      for (int64_t channel = channels.begin; channel < channels.end; channel += lanes_) {
        tiling.transforms.forward(
            {image.pixel(top + rows.begin, left + columns.begin) + channel, image.row_stride,
             image.pixel_stride, rows.begin, rows.end, columns.begin, columns.end,
             std::min(lanes_, channels.end - channel)},
            std::exchange(spectrum, spectrum + tiling.spectrum_stride));
      }
    });
  }

  // Every position of one horizontal frequency, for one panel of output channels.
  void multiply(const Work& work, const Tiling& tiling, const Buffers& buffers, Span inputs,
                Span vectors, int64_t across) const {
    float* const scratch = work.scratch;
    const int64_t width = vectors.size() * lanes_, position_size = 4 * lanes_,
                  tiles = buffers.tiles;
    for (int64_t k = 0; k < inputs.size(); ++k) {
      filter_.across(work.packed + weight_offset(inputs.begin + k, vectors.begin), vectors.size(),
                     tiling.transforms.angle(across),
                     scratch + buffers.half_filter + k * 2 * kernel_ * width);
    }
    const int64_t first = across * tiling.frequencies() * position_size;
    const int64_t input_vectors = divide_up(inputs.size(), lanes_);
    FourierPosition from{scratch + buffers.inputs + first,
                         tiling.spectrum_stride,
                         input_vectors * tiling.spectrum_stride,
                         tiles,
                         input_vectors,
                         scratch + buffers.a,
                         buffers.a_size};
    FourierPosition to{scratch + buffers.sums + vectors.begin * tiling.spectrum_stride + first,
                       tiling.spectrum_stride,
                       output_vectors_ * tiling.spectrum_stride,
                       tiles,
                       vectors.size(),
                       scratch + buffers.c,
                       buffers.c_size};
    for (int64_t down = 0; down < tiling.frequencies(); ++down) {
      filter_.down(scratch + buffers.half_filter, inputs.size() * vectors.size(),
                   tiling.transforms.angle(down), scratch + buffers.b, buffers.b_size);
      fourier_.to_matrices(from);
      from.components += position_size;
      Lookahead lookahead;
      lookahead.add(box_of(to));
      lookahead.add(box_of(from));
      lookahead.start(
          0.4 * static_cast<double>(kFourierProducts * tiles * inputs.size() * vectors.size()));
      for (int64_t product = 0; product < kFourierProducts; ++product) {
        gemm_.multiply({.a = from.matrices + product * buffers.a_size,
                        .a_stride = input_vectors * lanes_,
                        .packed = scratch + buffers.b + product * buffers.b_size,
                        .c = to.matrices + product * buffers.c_size,
                        .c_stride = width,
                        .rows = tiles,
                        .depth = inputs.size(),
                        .columns = width,
                        .lookahead = &lookahead});
      }
      fourier_.from_matrices(to, inputs.begin > 0);
      to.components += position_size;
    }
  }

  Lookahead::Box box_of(const FourierPosition& position) const {
    constexpr int64_t kFloat = sizeof(float);
    return {position.components, 4 * lanes_ * kFloat,
            position.vectors,    position.spectrum_stride * kFloat,
            position.tiles,      position.tile_stride * kFloat};
  }

  void transform_outputs(const Work& work, const Tiling& tiling, Span vectors,
                         const float* spectra) const {
    tiling.for_each_tile(work, [&](Span rows, Span columns) {
      for (int64_t vector = vectors.begin; vector < vectors.end; ++vector) {
        const int64_t channel = vector * lanes_;
        tiling.transforms.inverse(
            spectra + vector * tiling.spectrum_stride,
            {work.output.pixel(rows.begin, columns.begin) + channel, work.output.row_stride,
             work.output.pixel_stride, rows.size(), columns.size(), kernel_ / 2,
             std::min(lanes_, spec_.output_channels - channel), work.packed + channel});
      }
      spectra += output_vectors_ * tiling.spectrum_stride;
      for (int64_t y = rows.begin; y < rows.end && !work.epilogue.is_empty(); ++y) {
        float* outputs[kLargestSide];
        const float* residuals[kLargestSide];
        work.list_outputs({y, y + 1}, columns, outputs, residuals);
        epilogue_.finish(work.epilogue, outputs, residuals, columns.size(), work.channels.begin,
                         work.channels.end);
      }
    });
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const EpilogueKernels& epilogue_ = kernels<EpilogueKernels>();
  const FourierKernels& fourier_ = kernels<FourierKernels>();
  int64_t kernel_;
  const FourierFilterKernels& filter_;
  int64_t lanes_;
  int64_t output_vectors_;
  int64_t depth_block_;
  Tiling large_, small_;
  int64_t panel_vectors_ = 1;
};

}  // namespace

std::unique_ptr<Layer> make_fourier_layer(const LayerSpec& spec) {
  const int64_t kernel = spec.rows.kernel;
  // An unpadded large filter is often as large as its image, which would leave a tile empty.
  const auto is_plain = [&](const Window& window) {
    return window.kernel == kernel && window.stride == 1 && window.dilation == 1 &&
           (window.same || window.pad_start > 0);
  };
  const bool fits = kernel % 2 == 1 && kernel >= kMinFourierKernel && kernel <= kMaxFourierKernel &&
                    is_plain(spec.rows) && is_plain(spec.columns) && spec.groups == 1 &&
                    !spec.planar_input;
  const bool pays = spec.input_channels >= 16 && spec.output_channels >= 16;
  return spec.allow_winograd && fits && pays ? std::make_unique<FourierLayer>(spec) : nullptr;
}

}  // namespace oarlock::cpu::conv
