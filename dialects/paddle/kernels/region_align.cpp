// roi_align. Its kernel is channels-last, like the layers on both sides of it.

#include <algorithm>
#include <cmath>

#include "kernels/detection.hpp"
#include "lowering/arrange.hpp"

namespace oarlock::paddle {
namespace {

constexpr int64_t kAny = kUnknownDim;
// Along one side. Bounds the work that one absurd box can ask for.
constexpr float kMaxSamples = 1 << 18;

// Bilinear sampling is separable, so each bin of an axis is a weighted sum of pixels.
struct Tap {
  int64_t pixel;
  float weight;
};

// Neighbouring samples share pixels.
void add_tap(std::vector<Tap>& taps, Tap tap) {
  for (size_t back = 1; back <= std::min<size_t>(2, taps.size()); ++back) {
    if (Tap& earlier = taps[taps.size() - back]; earlier.pixel == tap.pixel) {
      earlier.weight += tap.weight;
      return;
    }
  }
  taps.push_back(tap);
}

std::vector<std::vector<Tap>> bin_taps(float start, float size, int64_t bins, int64_t length,
                                       int64_t ratio) {
  const float bin_size = size / static_cast<float>(bins);
  const float samples = ratio > 0 ? static_cast<float>(ratio) : std::ceil(bin_size);
  require(!(samples * static_cast<float>(bins) > kMaxSamples),
          "a side of a box needs more samples than the limit of ", kMaxSamples);
  std::vector<std::vector<Tap>> taps(bins);
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int sample = 0; static_cast<float>(sample) < samples; ++sample) {
      const float at = start + bin_size * (static_cast<float>(bin) +
                                           (static_cast<float>(sample) + 0.5F) / samples);
      if (!(at >= -1 && at <= static_cast<float>(length))) continue;
      const float inside = std::clamp(at, 0.0F, static_cast<float>(length - 1));
      const int64_t low = std::min(static_cast<int64_t>(inside), length - 1);
      const float fraction = inside - static_cast<float>(low);
      add_tap(taps[bin], {low, (1 - fraction) / samples});
      add_tap(taps[bin], {std::min(low + 1, length - 1), fraction / samples});
    }
  }
  return taps;
}

void align_rule(ShapeQuery& q) {
  require_operand(q.operand(0), DType::kF32, {kAny, kAny, kAny, kAny}, "x");
  require_operand(q.operand(1), DType::kF32, {kAny, 4}, "boxes");
  q.set_result(DType::kF32, {q.operand(1).dim(0), positive_attr(q.op(), "pooled_height"),
                             positive_attr(q.op(), "pooled_width"), q.operand(0).dim(3)});
}

void pool_bin(const float* image, int64_t width, int64_t channels, const std::vector<Tap>& rows,
              const std::vector<Tap>& columns, float* __restrict out) {
  std::fill_n(out, channels, 0.0F);
  for (const Tap& y : rows) {
    for (const Tap& x : columns) {
      const float* const pixel = image + (y.pixel * width + x.pixel) * channels;
      const float weight = y.weight * x.weight;
      for (int64_t channel = 0; channel < channels; ++channel)
        out[channel] += pixel[channel] * weight;
    }
  }
}

void run_align(Op op, const Call& call) {
  const Tensor x = call.operand(0), boxes = call.operand(1), y = call.result();
  if (y.count() == 0) return;
  const std::vector<int64_t> offsets = image_offsets(call.operand(2), x, boxes);
  const auto scale = static_cast<float>(op.float_attr("spatial_scale"));
  const bool aligned = op.bool_attr("aligned");
  const int64_t ratio = op.int_attr("sampling_ratio");
  const auto taps_of = [&](float low, float high, size_t axis) {
    const float shift = aligned ? 0.5F : 0;
    const float start = low * scale - shift, size = high * scale - shift - start;
    return bin_taps(start, aligned ? size : std::max(size, 1.0F), y.dim(axis), x.dim(axis), ratio);
  };
  call.parallel_for(boxes.dim(0), [&](size_t task, size_t) {
    const auto i = static_cast<int64_t>(task);
    const float* const image = x.data<float>() + image_of(offsets, i) * (x.count() / x.dim(0));
    const Box& box = boxes.data<Box>()[i];
    const auto columns = taps_of(box.left, box.right, 2);
    float* out = y.data<float>() + i * (y.count() / y.dim(0));
    for (const std::vector<Tap>& row : taps_of(box.top, box.bottom, 1)) {
      for (const std::vector<Tap>& column : columns) {
        pool_bin(image, x.dim(2), x.dim(3), row, column, out);
        out += x.dim(3);
      }
    }
  });
}

Value roi_align(Op op) {
  require_rank(op.operand(0), 4, "x");
  const Op aligned = builder().create(
      "paddle.roi_align_channels_last",
      {move_axis(op.operand(0), 1, -1), op.operand(1), box_counts(op, 1)}, attrs_of(op));
  return move_axis(aligned.result(0), -1, 1);
}

}  // namespace

void add_region_align(Operators& ops) {
  constexpr std::string_view kSignature =
      "x, boxes, boxes_num?; pooled_height: int = 1, pooled_width: int = 1, "
      "spatial_scale: float = 1, sampling_ratio: int = -1, aligned: bool = false";
  ops.add("roi_align", kSignature, "The mean of bilinear samples in each bin of each box. Float32.",
          roi_align);
  ops.add_host("roi_align_channels_last", kSignature, "Not Paddle's: what `roi_align` lowers to.",
               align_rule, run_align);
}

}  // namespace oarlock::paddle
