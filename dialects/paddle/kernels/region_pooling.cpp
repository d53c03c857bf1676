// A fixed grid of features from each box of an image.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/detection.hpp"

namespace oarlock::paddle {
namespace {

constexpr int64_t kAny = kUnknownDim;

struct Region {
  Box box;
  const float* image;  // [channels, height, width]
  float* out;          // [out_channels, rows, columns]
  int64_t height, width, out_channels, rows, columns;
  float scale;
};

void pooling_rule(ShapeQuery& q) {
  const Op op = q.op();
  require_operand(q.operand(0), DType::kF32, {kAny, kAny, kAny, kAny}, "x");
  require_operand(q.operand(1), DType::kF32, {kAny, 4}, "boxes");
  const int64_t rows = positive_attr(op, "pooled_height"),
                columns = positive_attr(op, "pooled_width");
  int64_t channels = q.operand(0).dim(1);
  if (op.attr("output_channels")) {
    const int64_t needed = element_count(Dims{positive_attr(op, "output_channels"), rows, columns});
    require(channels == kAny || channels == needed, "x must have ", needed, " channels, not ",
            channels);
    channels = op.int_attr("output_channels");
  }
  const Dims shape{q.operand(1).dim(0), channels, rows, columns};
  q.set_result(0, DType::kF32, shape);
  if (op.is("paddle.roi_pool")) q.set_result(1, DType::kI64, shape);
}

void for_each_region(Op op, const Call& call, const std::function<void(const Region&)>& pool) {
  const Tensor x = call.operand(0), boxes = call.operand(1), y = call.result();
  if (y.count() == 0) return;
  const std::vector<int64_t> offsets = image_offsets(call.operand(2), x, boxes);
  const auto scale = static_cast<float>(op.float_attr("spatial_scale"));
  call.parallel_for(boxes.dim(0), [&](size_t task, size_t) {
    const auto i = static_cast<int64_t>(task);
    const int64_t image = image_of(offsets, i);
    pool({boxes.data<Box>()[i], x.data<float>() + image * (x.count() / x.dim(0)),
          y.data<float>() + i * (y.count() / y.dim(0)), x.dim(2), x.dim(3), y.dim(1), y.dim(2),
          y.dim(3), scale});
  });
}

struct Range {
  int64_t first, last;
};

// fmax and fmin also settle NaN.
Range pixels_between(float low, float high, int64_t length) {
  const auto clip = [&](float edge) {
    return std::min(static_cast<int64_t>(std::fmin(std::fmax(edge, 0), 0x1p40)), length);
  };
  return {clip(low), clip(high)};
}

void run_roi_pool(Op op, const Call& call) {
  for_each_region(op, call, [&](const Region& r) {
    const auto bin_of = [&](float low, float high, int64_t bin, int64_t bins, int64_t length) {
      const float start = std::round(low * r.scale);
      const float size =
          std::max(std::round(high * r.scale) - start + 1, 1.0F) / static_cast<float>(bins);
      return pixels_between(std::floor(static_cast<float>(bin) * size) + start,
                            std::ceil(static_cast<float>(bin + 1) * size) + start, length);
    };
    int64_t* where = call.result(1).data<int64_t>() + (r.out - call.result().data<float>());
    for (int64_t i = 0; i < r.out_channels * r.rows * r.columns; ++i) {
      const float* plane = r.image + i / (r.rows * r.columns) * r.height * r.width;
      const Range ys = bin_of(r.box.top, r.box.bottom, i / r.columns % r.rows, r.rows, r.height);
      const Range xs = bin_of(r.box.left, r.box.right, i % r.columns, r.columns, r.width);
      r.out[i] =
          ys.first < ys.last && xs.first < xs.last ? std::numeric_limits<float>::lowest() : 0;
      where[i] = -1;
      for (int64_t y = ys.first; y < ys.last; ++y) {
        for (int64_t at = y * r.width + xs.first; at < y * r.width + xs.last; ++at) {
          if (plane[at] > r.out[i]) r.out[i] = plane[where[i] = at];
        }
      }
    }
  });
}

void run_psroi_pool(Op op, const Call& call) {
  for_each_region(op, call, [&](const Region& r) {
    const auto bin_of = [&](float low, float high, int64_t bin, int64_t bins, int64_t length) {
      const float start = std::round(low) * r.scale;
      const float size =
          std::max((std::round(high) + 1) * r.scale - start, 0.1F) / static_cast<float>(bins);
      return pixels_between(std::floor(static_cast<float>(bin) * size + start),
                            std::ceil(static_cast<float>(bin + 1) * size + start), length);
    };
    for (int64_t i = 0; i < r.out_channels * r.rows * r.columns; ++i) {
      const float* plane = r.image + i * r.height * r.width;
      const Range ys = bin_of(r.box.top, r.box.bottom, i / r.columns % r.rows, r.rows, r.height);
      const Range xs = bin_of(r.box.left, r.box.right, i % r.columns, r.columns, r.width);
      float sum = 0, count = 0;
      for (int64_t y = ys.first; y < ys.last; ++y) {
        for (int64_t x = xs.first; x < xs.last; ++x, ++count) sum += plane[y * r.width + x];
      }
      r.out[i] = sum / std::max(count, 1.0F);
    }
  });
}

}  // namespace

void add_region_pooling(Operators& ops) {
  constexpr std::string_view kGrid =
      "x, boxes, boxes_num?; pooled_height: int = 1, pooled_width: int = 1, spatial_scale: float = "
      "1";
  add_region_align(ops);
  ops.add_host("roi_pool", cat(kGrid, " -> out, arg_max"),
               "The maximum in each bin of each box. Float32.", pooling_rule, run_roi_pool,
               counts_from_lod(1));
  ops.add_host("psroi_pool", cat(kGrid, ", output_channels: int = 1"),
               "The mean in each bin of each box, from that bin's own channel. Float32.",
               pooling_rule, run_psroi_pool, counts_from_lod(1));
}

}  // namespace oarlock::paddle
