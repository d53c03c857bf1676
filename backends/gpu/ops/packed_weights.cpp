#include "ops/packed_weights.hpp"

#include <algorithm>
#include <vector>

namespace oarlock::gpu {
namespace {

// Whether a transposed convolution's outputs can be computed in blocks of its strides.
bool suits_pixel_shuffle(const LayerSpec& spec, Ints filter) {
  constexpr int64_t kLargestEntry = 1024, kLargestBlock = 256;
  const Window& window = spec.window;
  const auto is_small = [](int64_t entry) { return entry <= kLargestEntry; };
  for (size_t axis = 0; axis < window.strides.size(); ++axis) {
    if (window.strides[axis] > 1 && window.dilations[axis] > 1) return false;
    if (!is_small(greater(window.strides[axis], filter[axis + 1]))) return false;
  }
  const int64_t block = sdk::element_count(window.strides);
  return block <= kLargestBlock && std::ranges::all_of(window.dilations, is_small) &&
         std::ranges::all_of(window.pads, is_small) &&
         (spec.groups == 1 || filter[0] / spec.groups >= kFewestTiledColumns);
}

// For each cell of an output block and each tap of the ordinary convolution, the tap of the
// transposed filter that joins them, or -1.
std::vector<std::vector<int64_t>> taps_by_cell(Ints strides, Ints filter) {
  std::vector<std::vector<int64_t>> cells{{0}};
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    const int64_t size = filter[axis + 1], stride = strides[axis];
    std::vector<std::vector<int64_t>> finer;
    for (const std::vector<int64_t>& outer_taps : cells) {
      for (int64_t phase = 0; phase < stride; ++phase) {
        std::vector<int64_t>& taps = finer.emplace_back();
        for (const int64_t outer : outer_taps) {
          for (int64_t step = divide_up(size, stride); step-- > 0;) {
            const int64_t tap = phase + step * stride;
            taps.push_back(outer < 0 || tap >= size ? -1 : outer * size + tap);
          }
        }
      }
    }
    cells = std::move(finer);
  }
  return cells;
}

// Copies [columns, depth] to [depth, columns], a few cache lines of each at a time.
void transpose(const float* from, int64_t column_stride, int64_t depth_stride, int64_t columns,
               int64_t depth, float* to, int64_t to_stride) {
  constexpr int64_t kStrip = 16;
  for (int64_t first = 0; first < columns; first += kStrip) {
    for (int64_t level = 0; level < depth; ++level) {
      for (int64_t column = first; column < lesser(first + kStrip, columns); ++column) {
        to[level * to_stride + column] = from[column * column_stride + level * depth_stride];
      }
    }
  }
}

}  // namespace

PackedWeights::PackedWeights(sdk::KernelSetup& setup, const LayerSpec& spec, size_t operand)
    : is_transposed_(spec.window.is_transposed) {
  const sdk::Variable constant = setup.op().operand(operand).constant();
  const sdk::Tensor weights = constant.tensor();
  if (!weights || weights.dtype() != DType::kF32 || weights.count() == 0) return;
  if (is_transposed_ && !suits_pixel_shuffle(spec, weights.dims())) return;
  if (spec.is_matmul && weights.rank() != 2) return;
  if (spec.is_matmul && !spec.transposes_weights && weights.dim(1) % 4 == 0) return;
  pack(device_of(setup), spec, weights);
  setup.operand_takes(operand, sdk::kPacked);
}

void PackedWeights::pack(Device& device, const LayerSpec& spec, sdk::Tensor weights) {
  const bool has_depth_first = spec.is_matmul && !spec.transposes_weights;
  const int64_t outputs = weights.dim(has_depth_first ? 1 : 0);
  const int64_t columns = outputs / spec.groups, depth = weights.count() / outputs;
  // An ordinary layer is one cell with one tap that holds the whole depth.
  const auto cells =
      taps_by_cell(is_transposed_ ? Ints(spec.window.strides) : Ints(), weights.dims());
  const int64_t tap_depth = is_transposed_ ? weights.dim(-1) : depth;
  const int64_t width = std::ssize(cells) * columns;
  const int64_t pitch =
      spec.groups > 1 && width < kFewestTiledColumns ? width : divide_up(width, 4) * 4;
  const int64_t row = spec.groups * pitch;
  const int64_t count = std::ssize(cells[0]) * tap_depth * row;
  check_count(count, "the packed weights");
  std::vector<float> packed(count);
  for (int64_t group = 0; group < spec.groups; ++group) {
    for (int64_t cell = 0; cell < std::ssize(cells); ++cell) {
      float* to = packed.data() + group * pitch + cell * columns;
      for (const int64_t tap : cells[cell]) {
        if (tap >= 0) {
          transpose(weights.data<float>() + group * columns * depth + tap * tap_depth,
                    has_depth_first ? 1 : depth, has_depth_first ? outputs : 1, columns, tap_depth,
                    to, row);
        }
        to += tap_depth * row;
      }
    }
  }
  memory_ = upload(device, packed.data(), packed.size() * sizeof(float));
  pitch_ = static_cast<int>(pitch);
}

void PackedWeights::apply(Layer& layer) const {
  if (!memory_) return;
  layer.weights.data = memory_.get();
  layer.weight_column_stride = 1;
  layer.weight_depth_stride = layer.is_grouped ? layer.batches * pitch_ : pitch_;
  if (layer.is_grouped) layer.batch.strides[0][1] = pitch_;
  layer.weights_in_quads = pitch_ % 4 == 0;
  if (is_transposed_) shuffle_pixels(layer);
}

void PackedWeights::shuffle_pixels(Layer& layer) const {
  PixelShuffle& shuffle = layer.shuffle;
  shuffle.is_used = true;
  layer.depth = layer.input_channels.value;
  for (int axis = 0; axis < kSpatialAxes; ++axis) {
    WindowAxis& window = layer.window[axis];
    const int stride = std::exchange(window.stride, 1);
    shuffle.block.sizes[axis] = Divisor(stride);
    shuffle.crop[axis] = static_cast<int>(window.pad_start % stride);
    shuffle.output[axis] = layer.row_pixels.sizes[axis].value;
    window.taps = static_cast<int>(divide_up(window.taps, stride));
    window.pad_start = int64_t{window.taps - 1} * window.dilation - window.pad_start / stride;
    const Divisor blocks(divide_up(shuffle.output[axis] + shuffle.crop[axis], stride));
    layer.row_pixels.sizes[axis] = blocks;
    layer.taps.sizes[axis] = Divisor(window.taps);
    layer.rows = layer.rows / shuffle.output[axis] * blocks.value;
    layer.columns *= stride;
    layer.depth *= window.taps;
  }
}

}  // namespace oarlock::gpu
