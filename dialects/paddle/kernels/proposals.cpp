// The last step of a region proposal network.

#include <algorithm>
#include <cmath>

#include "kernels/detection.hpp"

namespace oarlock::paddle {
namespace {

constexpr int64_t kAny = kUnknownDim;

template <class Source>
void require_operands(const Source& source) {
  const Tensor scores = source.operand(0);
  require_operand(scores, DType::kF32, {kAny, kAny, kAny, kAny}, "scores");
  const int64_t fields = scores.dim(1) == kAny ? kAny : 4 * scores.dim(1);
  require_operand(source.operand(1), DType::kF32,
                  {scores.dim(0), fields, scores.dim(2), scores.dim(3)}, "bbox_deltas");
  require_operand(source.operand(2), DType::kF32, {scores.dim(0), 2}, "im_shape");
  const int64_t expected = element_count(Dims{fields, scores.dim(2), scores.dim(3)});
  for (const Tensor table : {source.operand(3), source.operand(4)}) {
    require(table.dtype() == DType::kF32 &&
                (table.count() == expected || std::min(table.count(), expected) == kAny),
            "anchors and variances need four floats for each score, got ", table);
  }
}

void proposals_rule(ShapeQuery& q) {
  require_operands(q);
  q.set_result(0, DType::kF32, {kAny, 4});
  q.set_result(1, DType::kF32, {kAny, 1});
  q.set_result(2, DType::kI32, {kAny});
}

struct Span {
  float low, high;
};

// One axis of an anchor, moved and grown, and then clipped to the image.
Span decode(Span anchor, float shift, float growth, float limit, float pixel) {
  const float size = anchor.high - anchor.low + pixel;
  const float centre = shift * size + (anchor.low + size / 2);
  const float half = std::exp(std::min(growth, std::log(1000.0F / 16))) * size / 2;
  const auto clip = [&](float edge) { return std::max(std::min(edge, limit - pixel), 0.0F); };
  return {clip(centre - half), clip(centre + half - pixel)};
}

void propose(Op op, const Call& call, int64_t image, std::vector<float>& out_boxes,
             std::vector<float>& out_scores) {
  const Tensor scores = call.operand(0);
  const int64_t kinds = scores.dim(1), cells = scores.dim(2) * scores.dim(3);
  const float* score = scores.data<float>() + image * kinds * cells;
  const float* deltas = call.operand(1).data<float>() + image * kinds * cells * 4;
  const float* extent = call.operand(2).data<float>() + image * 2;
  const float pixel = op.bool_attr("pixel_offset") ? 1 : 0;
  const float least = std::max(static_cast<float>(op.float_attr("min_size")), 1.0F);

  // Anchors are numbered by cell and then by kind.
  std::vector<Candidate> best;
  for (int64_t i = 0; i < kinds * cells; ++i)
    best.push_back({score[i % kinds * cells + i / kinds], i});
  keep_best(best, op.int_attr("pre_nms_top_n") > 0 ? op.int_attr("pre_nms_top_n") : -1);

  std::vector<Box> boxes;
  std::vector<Candidate> kept;
  for (const auto& [value, i] : best) {
    const Box& anchor = call.operand(3).data<Box>()[i];
    const auto delta = [&, i = i](int64_t field) {
      return deltas[(i % kinds * 4 + field) * cells + i / kinds] *
             call.operand(4).data<float>()[i * 4 + field];
    };
    const Span x = decode({anchor.left, anchor.right}, delta(0), delta(2), extent[1], pixel);
    const Span y = decode({anchor.top, anchor.bottom}, delta(1), delta(3), extent[0], pixel);
    if (x.high - x.low + pixel >= least && y.high - y.low + pixel >= least) {
      kept.push_back({value, std::ssize(boxes)});
      boxes.push_back({x.low, y.low, x.high, y.high});
    }
  }

  const auto threshold = static_cast<float>(op.float_attr("nms_thresh"));
  if (kept.empty()) {
    // Paddle never leaves an image without a proposal.
    kept.push_back({0, 0});
    boxes.push_back({});
  } else if (threshold > 0) {
    const int64_t limit = op.int_attr("post_nms_top_n");
    kept = suppress(call, kept, boxes.data(), 1, threshold,
                    static_cast<float>(op.float_attr("eta")), pixel, limit > 0 ? limit : -1);
  }
  for (const auto& [value, i] : kept) {
    out_boxes.insert(out_boxes.end(),
                     {boxes[i].left, boxes[i].top, boxes[i].right, boxes[i].bottom});
    out_scores.push_back(value);
  }
}

void run_proposals(Op op, const Call& call) {
  require_operands(call);
  std::vector<float> boxes, scores;
  std::vector<int32_t> counts;
  for (int64_t image = 0; image < call.operand(0).dim(0); ++image) {
    const size_t before = scores.size();
    propose(op, call, image, boxes, scores);
    counts.push_back(static_cast<int32_t>(scores.size() - before));
  }
  set_result(call, 0, boxes, {std::ssize(scores), 4});
  set_result(call, 1, scores, {std::ssize(scores), 1});
  set_result(call, 2, counts, {std::ssize(counts)});
}

}  // namespace

void add_proposals(Operators& ops) {
  ops.add_host("generate_proposals",
               "scores, bbox_deltas, im_shape, anchors, variances; pre_nms_top_n: int, "
               "post_nms_top_n: int, nms_thresh: float, min_size: float, eta: float = 1, "
               "pixel_offset: bool = true -> ~rpn_rois, ~rpn_roi_probs, ~rpn_rois_num",
               "The best decoded anchors after suppression. Float32.", proposals_rule,
               run_proposals);
}

}  // namespace oarlock::paddle
