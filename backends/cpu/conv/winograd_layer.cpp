// Winograd convolution: a quarter of the multiplications for 3x3 filters, and less for larger ones.
//
// A filter wider than the transform is cut into pieces that lie one tile apart. Each piece then
// reads the transformed input of a neighbouring tile, so the pieces are the taps of one matrix
// product.
//
// With dilation d, the pixels of a tile lie d apart, and d tiles interleave along each axis.
#include <vector>

#include "conv/layer.hpp"
#include "conv/panel_cuts.hpp"
#include "micro/winograd.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kMaxTiles = 64;
constexpr int64_t kMaxPositions = 64;
constexpr int64_t kMaxTileOutputs = 16;
constexpr int64_t kMaxPieces = 3;
// The tiles that interleave must fit in one block.
constexpr int64_t kMaxDilation = 8;
// Transformed filters are up to four times as large, and streaming them must stay the smaller cost.
constexpr int64_t kMaxLargeTileWeights = 10 << 18;
constexpr int64_t kCachedWeights = 1 << 17;

class WinogradLayer : public Layer {
 public:
  WinogradLayer(const LayerSpec& spec, const WinogradTransforms& transforms)
      : Layer(spec),
        transforms_(transforms),
        dilation_(spec.rows.dilation),
        cuts_(gemm_, spec.output_channels),
        pieces_(1 + divide_up(spec.rows.kernel - transforms.taps, transforms.outputs)),
        positions_(transforms.size * transforms.size),
        input_pitch_(spread_stride(spec.input_channels)),
        output_pitch_(round_up(spec.output_channels, kLineFloats)),
        matrix_size_(gemm_.packed_size(depth(), spec.output_channels)) {
    // Small filters stay in L2 beside a small block. Large ones stream past a large block.
    block_tiles_ = positions_ * matrix_size_ <= kCachedWeights ? 16 : 48;
    if (pieces_ > 1) block_tiles_ = kMaxTiles;
  }

  std::string name() const override {
    return "winograd" + std::to_string(transforms_.outputs) + std::to_string(transforms_.taps);
  }

  int64_t packed_size() const override { return output_pitch_ + positions_ * matrix_size_; }

  // Transforms a panel at a time, from taps that are already in the panel's layout.
  void pack(const LayerWeights& weights, float* packed) const override {
    pack_bias(weights.bias, spec_.output_channels, output_pitch_, packed);
    const int64_t kernel = spec_.rows.kernel;
    const int64_t taps = transforms_.taps;
    const int64_t channels = spec_.input_channels;
    std::vector<float> panel_taps;
    for (int64_t first = 0, panel = 0; panel < cuts_.count(); first = cuts_.start(++panel)) {
      const int64_t columns = cuts_.start(panel + 1) - first;
      const int64_t tap_size = gemm_.packed_size(channels, columns);
      panel_taps.resize(taps * taps * tap_size);
      for (int64_t piece = 0; piece < pieces_ * pieces_; ++piece) {
        for (int64_t tap = 0; tap < taps * taps; ++tap) {
          const int64_t y = source_tap(piece / pieces_, tap / taps);
          const int64_t x = source_tap(piece % pieces_, tap % taps);
          float* const to = panel_taps.data() + tap * tap_size;
          if (y >= kernel || x >= kernel) {
            std::fill_n(to, tap_size, 0.0f);
          } else {
            gemm_.pack(weights.filter + first * spec_.depth() + (y * kernel + x) * channels, 1,
                       spec_.depth(), channels, columns, to);
          }
        }
        transforms_.filter(panel_taps.data(), tap_size, tap_size,
                           packed + output_pitch_ + first * depth() + piece * tap_size,
                           matrix_size_);
      }
    }
  }

  int64_t scratch_size(int64_t rows, int64_t columns) const override {
    const int64_t down = divide_up(rows, granule()) * dilation_;
    const int64_t across = divide_up(columns, granule()) * dilation_;
    const int64_t inputs = (down + pieces_ - 1) * (across + pieces_ - 1);
    return input_pitch_ + output_pitch_ +
           positions_ * (spread_stride(inputs * input_pitch_) +
                         spread_stride(down * across * output_pitch_));
  }

  double cycles(int64_t rows, int64_t columns) const override {
    const int64_t tiles = tiles_before(rows) * tiles_before(columns);
    const int64_t outputs = divide_up(spec_.output_channels, gemm_.lanes);
    return static_cast<double>(tiles * positions_ * outputs) * (0.5 * depth() + 4);
  }
  double shared_cycles(int64_t rows, int64_t columns) const override {
    const int64_t tiles =
        (tiles_before(rows) + pieces_ - 1) * (tiles_before(columns) + pieces_ - 1);
    return 4.0 * tiles * positions_ * divide_up(spec_.input_channels, gemm_.lanes);
  }

  int64_t part_count() const override { return cuts_.count(); }
  int64_t part_start(int64_t part) const override { return cuts_.start(part); }
  int64_t granule() const override { return transforms_.outputs * dilation_; }
  bool runs_alone() const override { return true; }

  // The shape of block that a tile needs the fewest of, and of those the squarest.
  Size chunk(Size tile) const override {
    const int64_t side = granule();
    const int64_t most = std::max<int64_t>(1, block_tiles_ / (dilation_ * dilation_));
    const int64_t rows = divide_up(tile.height, side);
    const int64_t columns = divide_up(tile.width, side);
    Size blocks{rows, columns};
    for (int64_t height = 1; height * height <= 2 * most; ++height) {
      const Size other{divide_up(rows, height), divide_up(columns, most / height)};
      if (other.height * other.width <= blocks.height * blocks.width) blocks = other;
    }
    return {side * divide_up(rows, blocks.height), side * divide_up(columns, blocks.width)};
  }

  void compute(const Work& work) const override {
    std::fill_n(work.scratch, input_pitch_, 0.0f);
    compute_block(work, {tiles_before(work.rows.begin), tiles_before(work.rows.end)},
                  {tiles_before(work.columns.begin), tiles_before(work.columns.end)});
  }

 private:
  // A block's transformed tiles: for each position, a matrix with a row for each tile.
  struct Positions {
    float* data;
    int64_t stride;
  };

  int64_t depth() const { return pieces_ * pieces_ * spec_.input_channels; }

  // Along one axis: a tile's first output, and the number of tiles that start before an output.
  int64_t first_output(int64_t tile) const {
    return dilation_ == 1 ? tile * granule() : tile / dilation_ * granule() + tile % dilation_;
  }
  int64_t tiles_before(int64_t output) const {
    return output / granule() * dilation_ + std::min(output % granule(), dilation_);
  }
  // Which of a tile's `count` pixels lie in [0, size), if the first is at `start`.
  Span inside(int64_t start, int64_t count, int64_t size) const {
    if (dilation_ == 1) return Span{-start, size - start}.within({0, count});
    return Span{divide_up(-start, dilation_), divide_up(size - start, dilation_)}.within(
        {0, count});
  }

  // Pieces overlap by their last taps, which only the last piece keeps.
  int64_t source_tap(int64_t piece, int64_t tap) const {
    const bool kept = tap < transforms_.outputs || piece + 1 == pieces_;
    return kept ? piece * transforms_.outputs + tap : spec_.rows.kernel;
  }

  // `rows` and `columns` count tiles.
  void compute_block(const Work& work, Span rows, Span columns) const {
    const Span input_rows{rows.begin, rows.end + pieces_ - 1};
    const Span input_columns{columns.begin, columns.end + pieces_ - 1};
    const Positions inputs{work.scratch + input_pitch_ + output_pitch_,
                           spread_stride(input_rows.size() * input_columns.size() * input_pitch_)};
    const Positions sums{inputs.data + positions_ * inputs.stride,
                         spread_stride(rows.size() * columns.size() * output_pitch_)};
    transform_inputs(work, input_rows, input_columns, inputs);
    multiply(work, rows.size(), columns.size(), inputs, sums);
    const float* tile = sums.data;
    Work spaced = work;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x, tile += output_pitch_) {
        spaced.row_spacing = {dilation_, first_output(y)};
        spaced.column_spacing = {dilation_, first_output(x)};
        transform_output(spaced, tile, sums.stride);
      }
    }
  }

  void transform_inputs(const Work& work, Span rows, Span columns, Positions inputs) const {
    const float* const zeros = work.scratch;
    const Image& image = work.input;
    const int64_t size = transforms_.size;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        const int64_t top = first_output(row) - work.pad_top;
        const int64_t left = first_output(column) - work.pad_left;
        const Span real_rows = inside(top, size, image.height);
        const Span real_columns = inside(left, size, image.width);
        const float* pixels[kMaxPositions];
        if (real_rows.size() + real_columns.size() < 2 * size) {
          std::fill_n(pixels, positions_, zeros);
        }
        for (int64_t y = real_rows.begin; y < real_rows.end; ++y) {
          const float* pixel =
              image.pixel(top + y * dilation_, left + real_columns.begin * dilation_);
          for (int64_t x = real_columns.begin; x < real_columns.end; ++x) {
            pixels[y * size + x] = pixel;
            pixel += dilation_ * image.pixel_stride;
          }
        }
        work.lookahead->spend(4 * positions_ * spec_.input_channels / gemm_.lanes);
        transforms_.input(pixels, spec_.input_channels, inputs.data, inputs.stride);
        inputs.data += input_pitch_;
      }
    }
  }

  void multiply(const Work& work, int64_t rows, int64_t columns, Positions inputs,
                Positions sums) const {
    const int64_t input_row = (columns + pieces_ - 1) * input_pitch_;
    const float* a[kMaxTiles];
    float* c[kMaxTiles];
    for (int64_t y = 0, tile = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x, ++tile) {
        a[tile] = inputs.data + y * input_row + x * input_pitch_;
        c[tile] = sums.data + tile * output_pitch_;
      }
    }
    int64_t taps[kMaxPieces * kMaxPieces];
    for (int64_t piece = 0; piece < pieces_ * pieces_; ++piece) {
      taps[piece] = piece / pieces_ * input_row + piece % pieces_ * input_pitch_;
    }
    const float* const matrices = work.packed + output_pitch_;
    IndirectGemm gemm{.a = a,
                      .c = c,
                      .rows = rows * columns,
                      .taps = taps,
                      .tap_count = pieces_ * pieces_,
                      .tap_depth = spec_.input_channels,
                      .packed = matrices,
                      .columns = spec_.output_channels,
                      .panels = cuts_.panels_of(work.channels),
                      .lookahead = work.lookahead};
    for (int64_t position = 0; position < positions_; ++position) {
      const float* const next = position + 1 < positions_ ? gemm.packed + matrix_size_ : matrices;
      gemm.upcoming = next + work.channels.begin * depth();
      gemm_.multiply_indirect(gemm);
      gemm.packed = next;
      gemm.c_offset += sums.stride;
      for (int64_t piece = 0; piece < gemm.tap_count; ++piece) taps[piece] += inputs.stride;
    }
  }

  // The work's spacings place the tile.
  void transform_output(const Work& work, const float* tile, int64_t stride) const {
    const int64_t side = transforms_.outputs;
    const Span rows = inside(work.row_spacing.offset, side, work.rows.end);
    const Span columns = inside(work.column_spacing.offset, side, work.columns.end);
    const int64_t count = rows.size() * columns.size();
    float* outputs[kMaxTileOutputs];
    const float* residuals[kMaxTileOutputs];
    work.list_outputs(rows, columns, outputs, residuals);

    float* padded[kMaxTileOutputs];
    const bool whole = count == side * side;
    if (!whole) {
      float* const discarded = work.scratch + input_pitch_;
      std::fill_n(padded, side * side, discarded);
      for (int64_t y = rows.begin, i = 0; y < rows.end; ++y, i += columns.size()) {
        std::copy_n(outputs + i, columns.size(), padded + y * side);
      }
    }
    const bool second_pass =
        !work.epilogue.fits_in_registers() || (!whole && work.epilogue.residual != Residual::kNone);
    transforms_.output(tile, stride, work.packed, work.channels.begin, work.channels.end,
                       second_pass ? Epilogue{} : work.epilogue, residuals,
                       whole ? outputs : padded);
    if (second_pass) {
      epilogue_.finish(work.epilogue, outputs, residuals, count, work.channels.begin,
                       work.channels.end);
    }
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const EpilogueKernels& epilogue_ = kernels<EpilogueKernels>();
  const WinogradTransforms& transforms_;
  int64_t dilation_;
  PanelCuts cuts_;
  int64_t pieces_;  // Along each axis.
  int64_t positions_;
  int64_t input_pitch_;
  int64_t output_pitch_;
  int64_t matrix_size_;
  int64_t block_tiles_;
};

}  // namespace

std::unique_ptr<Layer> make_winograd_layer(const LayerSpec& spec) {
  const int64_t kernel = spec.rows.kernel;
  const int64_t dilation = spec.rows.dilation;
  const auto is_plain = [&](const Window& window) {
    return window.kernel == kernel && window.stride == 1 && window.dilation == dilation;
  };
  // With fewer channels the transforms cost more than the products save.
  const bool pays = spec.input_channels >= 16 && spec.output_channels >= 8;
  if (!spec.allow_winograd || !pays || !is_plain(spec.rows) || !is_plain(spec.columns) ||
      spec.groups != 1 || spec.planar_input || dilation > kMaxDilation) {
    return nullptr;
  }
  const WinogradKernels& all = kernels<WinogradKernels>();
  if (kernel == 3) {
    const bool small = 36 * spec.input_channels * spec.output_channels <= kMaxLargeTileWeights;
    return std::make_unique<WinogradLayer>(spec, small ? all.f4_3 : all.f2_3);
  }
  const bool fits = kernel >= 5 && kernel <= (dilation == 1 ? 4 * kMaxPieces + 1 : 5);
  return fits ? std::make_unique<WinogradLayer>(spec, all.f4_5) : nullptr;
}

}  // namespace oarlock::cpu::conv
