#include "conv/layer.hpp"

#include <numeric>

#include "micro/isa.hpp"

namespace oarlock::cpu::conv {

void Work::list_outputs(Span some_rows, Span some_columns, float** outputs,
                        const float** residuals) const {
  const int64_t count = some_columns.size();
  const int64_t first = column_spacing(some_columns.begin);
  const int64_t step = column_spacing.step * output.pixel_stride;
  for (int64_t y = some_rows.begin; y < some_rows.end; ++y) {
    list_pixels(output.pixel(row_spacing(y), first), step, count, outputs);
    outputs += count;
  }
  if (epilogue.residual == Residual::kNone) return;

  const int64_t repeat = residual.column_repeat;
  const int64_t whole_step = column_spacing.step / repeat;
  const int64_t part_step = column_spacing.step % repeat;
  for (int64_t y = some_rows.begin; y < some_rows.end; ++y) {
    const float* const row = residual.image.pixel(row_spacing(y) / residual.row_repeat, 0);
    if (repeat == 1) {
      const int64_t pitch = residual.image.pixel_stride;
      list_pixels(row + first * pitch, whole_step * pitch, count, residuals);
      residuals += count;
      continue;
    }
    int64_t source = first / repeat;
    for (int64_t x = 0, phase = first % repeat; x < count; ++x) {
      *residuals++ = row + source * residual.image.pixel_stride;
      source += whole_step;
      phase += part_step;
      if (phase >= repeat) phase -= repeat, ++source;
    }
  }
}

void Work::finish(Span some_rows) const {
  constexpr int64_t kPixels = 64;
  float* outputs[kPixels];
  const float* residuals[kPixels];
  for (int64_t y = some_rows.begin; y < some_rows.end; ++y) {
    for (int64_t x = columns.begin; x < columns.end; x += kPixels) {
      const Span some_columns = Span{x, x + kPixels}.within(columns);
      list_outputs({y, y + 1}, some_columns, outputs, residuals);
      kernels<EpilogueKernels>().finish(epilogue, outputs, residuals, some_columns.size(),
                                        channels.begin, channels.end);
    }
  }
}

Size Layer::chunk(Size tile) const {
  constexpr int64_t kRows = 8;
  constexpr int64_t kFloats = 16384;
  const int64_t channels = std::max(spec_.input_channels, spec_.output_channels);
  const int64_t widest = std::max<int64_t>(16, kFloats / kRows / channels);
  const auto even = [](int64_t size, int64_t most, int64_t multiple) {
    return round_up(divide_up(size, divide_up(size, most)), multiple);
  };
  return {even(tile.height, kRows, std::lcm(2, granule())), even(tile.width, widest, 8)};
}

std::unique_ptr<Layer> make_layer(const LayerSpec& spec) {
  for (const Algorithm make : spec.algorithms) {
    if (std::unique_ptr<Layer> layer = make(spec)) return layer;
  }
  return make_direct_layer(spec);
}

void pack_bias(const float* bias, int64_t channels, int64_t size, float* packed) {
  std::fill_n(packed, size, 0.0f);
  if (bias) std::copy_n(bias, channels, packed);
}

}  // namespace oarlock::cpu::conv
