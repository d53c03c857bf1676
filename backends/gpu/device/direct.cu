// The layers that no tile suits: other dtypes than f32, thin groups and extreme windows.
#include "device/epilogue.hpp"

namespace oarlock::gpu {
namespace {

template <class T>
struct Direct {
  static constexpr int kThreads = 128;

  Layer layer;
  Source bias;
  bool is_transposed;
  Divisor batches;
  int count;

  GPU_DEVICE void operator()() const {
    int item = item_index<kThreads>();
    if (item >= count) return;
    const int column = layer.output_channels.peel(item);
    const int batch = batches.peel(item);
    const Pixel pixel = layer.row_pixels.pixel(item);
    const auto at = layer.batch.locate(batch);
    const int channel = layer.is_grouped ? batch * layer.columns + column : column;
    T sum = sum_window(pixel, at.of[0], at.of[1] + column * layer.weight_column_stride);
    if (bias.data) sum = plus(sum, load<T>(bias, channel));
    if constexpr (std::is_same_v<T, float>) {
      sum = Finisher<1>(layer.epilogue, channel)(pixel, {sum})[0];
    }
    store(layer.y, at.of[2] + layer.y_strides.offset(pixel, channel), sum);
  }

  // The input that an output's tap reads, or -1.
  GPU_DEVICE int source(const WindowAxis& axis, int64_t output, int64_t tap) const {
    int64_t input = output * axis.stride + tap * axis.dilation - axis.pad_start;
    if (is_transposed) {
      const int64_t spread = output + axis.pad_start - tap * axis.dilation;
      input = spread / axis.stride;
      if (input * axis.stride != spread) return -1;
    }
    return input >= 0 && input < axis.input ? static_cast<int>(input) : -1;
  }

  GPU_DEVICE T sum_window(const Pixel& pixel, int x_offset, int weight_offset) const {
    const int channels = layer.input_channels.value;
    const float* gate = layer.input_gate.data;
    T sum = 0;
    for (int index = 0; index * channels < layer.depth; ++index) {
      const Pixel tap = layer.taps.pixel(index);
      Pixel cell = pixel;
      bool inside = true;
      GPU_UNROLL
      for (int axis = 0; axis < kSpatialAxes; ++axis) {
        cell.place[axis] = source(layer.window[axis], pixel.place[axis], tap.place[axis]);
        inside &= cell.place[axis] >= 0;
      }
      GPU_KEEP_ROLLED
      for (int channel = 0; inside && channel < channels; ++channel) {
        T input = load<T>(layer.x, x_offset + layer.x_strides.offset(cell, channel));
        if constexpr (kIsFloat<T>) {
          if (gate) input *= gate[pixel.image * layer.input_gate.image_stride + channel];
        }
        const int weight = weight_offset + (index * channels + channel) * layer.weight_depth_stride;
        sum = plus(sum, times(input, load<T>(layer.weights, weight)));
      }
    }
    return sum;
  }
};

}  // namespace

void launch_direct(Stream& stream, const Layer& layer, Source bias, bool is_transposed) {
  const int count = layer.batches * layer.rows * layer.columns;
  with_number_type(layer.x.type, [&]<class T>(T) {
    launch_over(stream, count,
                Direct<T>{layer, bias, is_transposed, Divisor(layer.batches), count});
  });
}

}  // namespace oarlock::gpu
