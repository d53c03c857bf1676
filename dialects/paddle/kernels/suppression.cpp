// Non-maximum suppression.

#include <algorithm>
#include <cmath>

#include "kernels/detection.hpp"

namespace oarlock::paddle {
namespace {

constexpr int64_t kAny = kUnknownDim;
constexpr int64_t kRowWidth = 6;

struct Detection {
  int64_t label;
  float score;
  int64_t box;  // Among the boxes of all images.
};

// The candidates of one class in one image. Candidate `i` has the score `scores[i * stride]` and
// the box `boxes[first_box + i * stride]`.
struct ClassView {
  const float* scores;
  int64_t first_box, count, stride;
};

using Selector = std::vector<Candidate> (*)(Op, const Call&, std::span<const Candidate>, const Box*,
                                            int64_t);

float pixel_of(Op op) { return op.bool_attr("normalized") ? 0 : 1; }

std::vector<Candidate> select_greedily(Op op, const Call& call, std::span<const Candidate> best,
                                       const Box* boxes, int64_t stride) {
  return suppress(call, best, boxes, stride, static_cast<float>(op.float_attr("nms_threshold")),
                  static_cast<float>(op.float_attr("nms_eta")), pixel_of(op),
                  op.int_attr("keep_top_k"));
}

// Lowers each score by how much a better box overlaps it, unless that box is crowded itself.
std::vector<Candidate> select_by_decay(Op op, const Call& call, std::span<const Candidate> best,
                                       const Box* boxes, int64_t stride) {
  const bool gaussian = op.bool_attr("use_gaussian");
  const auto sigma = static_cast<float>(op.float_attr("gaussian_sigma"));
  const auto threshold = static_cast<float>(op.float_attr("post_threshold"));
  const float pixel = pixel_of(op);
  std::vector<float> crowding(best.size());
  std::vector<Candidate> kept;
  for (size_t i = 0; i < best.size(); ++i) {
    call.throw_if_cancelled();
    float decay = 1;
    for (size_t j = 0; j < i; ++j) {
      const float iou =
          overlap(boxes[best[i].index * stride], boxes[best[j].index * stride], pixel);
      crowding[i] = std::max(crowding[i], iou);
      decay = std::min(decay, gaussian ? std::exp((crowding[j] * crowding[j] - iou * iou) * sigma)
                                       : (1 - iou) / (1 - crowding[j]));
    }
    if (decay * best[i].score > threshold) kept.push_back({decay * best[i].score, best[i].index});
  }
  return kept;
}

// Adds a class's detections to `found`, which is sorted by score if it is full.
void detect_class(Op op, const Call& call, Selector select, const Box* boxes, int64_t label,
                  const ClassView& view, std::vector<Detection>& found) {
  if (label == op.int_attr("background_label")) return;
  auto threshold = static_cast<float>(op.float_attr("score_threshold"));
  // Once the list is full, a box that scores no more than its last entry cannot join it, and
  // suppresses only boxes that cannot either. Decay would raise a negative score.
  if (!found.empty() && std::ssize(found) == op.int_attr("keep_top_k") && found.back().score >= 0) {
    threshold = std::max(threshold, found.back().score);
  }
  std::vector<Candidate> best;
  for (int64_t i = 0; i < view.count; ++i) {
    if (view.scores[i * view.stride] > threshold) best.push_back({view.scores[i * view.stride], i});
  }
  keep_best(best, op.int_attr("nms_top_k"));
  for (const Candidate& kept : select(op, call, best, boxes + view.first_box, view.stride)) {
    found.push_back({label, kept.score, view.first_box + kept.index * view.stride});
  }
}

std::vector<Detection> best_detections(const std::vector<Detection>& found, int64_t limit) {
  std::vector<Candidate> ranking;
  for (const Detection& detection : found)
    ranking.push_back({detection.score, std::ssize(ranking)});
  keep_best(ranking, limit);
  std::vector<Detection> best;
  for (const Candidate& entry : ranking) best.push_back(found[entry.index]);
  return best;
}

// Scores are [images, classes, boxes], or [boxes, classes] where each class has boxes of its own.
void detect(Op op, const Call& call, Selector select, bool by_class) {
  const Tensor scores = call.operand(1);
  const Box* boxes = call.operand(0).data<Box>();
  const bool shared = scores.rank() == 3;
  const int64_t classes = scores.dim(1), limit = op.int_attr("keep_top_k");
  const std::vector<int64_t> offsets =
      shared ? std::vector<int64_t>() : box_offsets(call.operand(2), scores.dim(0));
  const int64_t images = shared ? scores.dim(0) : std::ssize(offsets) - 1;
  // Empty operands can claim any number of images, so the memory limit must see the counts first.
  int32_t* const counts = call.allocate_result(2, DType::kI32, {images}).data<int32_t>();
  std::vector<float> rows;
  std::vector<int32_t> indices;
  for (int64_t image = 0; image < images; ++image) {
    call.throw_if_cancelled();
    const int64_t count = shared ? scores.dim(2) : offsets[image + 1] - offsets[image];
    std::vector<Detection> found;
    for (int64_t label = 0; label < classes && count > 0; ++label) {
      call.throw_if_cancelled();
      const int64_t first =
          shared ? (image * classes + label) * count : offsets[image] * classes + label;
      const ClassView view{scores.data<float>() + first, shared ? image * count : first, count,
                           shared ? 1 : classes};
      detect_class(op, call, select, boxes, label, view, found);
      if (limit >= 0 && std::ssize(found) >= limit) found = best_detections(found, limit);
    }
    found = best_detections(found, limit);
    if (by_class) {
      std::stable_sort(found.begin(), found.end(), [&](const Detection& a, const Detection& b) {
        return a.label < b.label || (!shared && a.label == b.label && a.box < b.box);
      });
    }
    for (const auto& [label, score, index] : found) {
      const Box& box = boxes[index];
      rows.insert(rows.end(),
                  {static_cast<float>(label), score, box.left, box.top, box.right, box.bottom});
      indices.push_back(static_cast<int32_t>(index));
    }
    counts[image] = static_cast<int32_t>(found.size());
  }
  set_result(call, 0, rows, {std::ssize(indices), kRowWidth});
  set_result(call, 1, indices, {std::ssize(indices), 1});
}

void require_detection_operands(Tensor boxes, Tensor scores) {
  require_operand(boxes, DType::kF32, {kAny, kAny, 4}, "bboxes");
  const Dims expected = scores.rank() == 2 ? Dims{boxes.dim(0), boxes.dim(1)}
                                           : Dims{boxes.dim(0), kAny, boxes.dim(1)};
  require_operand(scores, DType::kF32, expected, "scores");
}

void detection_rule(ShapeQuery& q) {
  require_detection_operands(q.operand(0), q.operand(1));
  q.set_result(0, DType::kF32, {kAny, kRowWidth});
  q.set_result(1, DType::kI32, {kAny, 1});
  q.set_result(2, DType::kI32, {kAny});
}

void run_multiclass_nms(Op op, const Call& call) {
  require_detection_operands(call.operand(0), call.operand(1));
  detect(op, call, select_greedily, true);
}

void run_matrix_nms(Op op, const Call& call) {
  require_detection_operands(call.operand(0), call.operand(1));
  detect(op, call, select_by_decay, false);
}

void nms_rule(ShapeQuery& q) {
  require_operand(q.operand(0), DType::kF32, {kAny, 4}, "x");
  q.set_result(DType::kI64, {kAny});
}

void run_nms(Op op, const Call& call) {
  const Tensor x = call.operand(0);
  require_operand(x, DType::kF32, {kAny, 4}, "x");
  const Box* boxes = x.data<Box>();
  const auto threshold = static_cast<float>(op.float_attr("threshold"));
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < x.dim(0); ++i) {
    call.throw_if_cancelled();
    const auto hides = [&](int64_t other) {
      return overlap(boxes[i], boxes[other], 0) > threshold;
    };
    if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(i);
  }
  set_result(call, 0, kept, {std::ssize(kept)});
}

}  // namespace

void add_suppression(Operators& ops) {
  constexpr std::string_view kLimits =
      "score_threshold: float, nms_top_k: int, keep_top_k: int, normalized: bool = true, "
      "background_label: int = 0, ";
  ops.add_host("multiclass_nms3",
               cat("bboxes, scores, rois_num?; ", kLimits,
                   "nms_threshold: float = 0.3, nms_eta: float = 1 -> ~out, ~index, ~nms_rois_num"),
               "Rows of label, score and box, by class. Float32.", detection_rule,
               run_multiclass_nms, counts_from_lod(0));
  ops.add_host(
      "matrix_nms",
      cat("bboxes, scores; ", kLimits,
          "post_threshold: float = 0, use_gaussian: bool = false, gaussian_sigma: float = 2 "
          "-> ~out, ~index, ~roisnum"),
      "Rows of label, decayed score and box, by score. Float32.", detection_rule, run_matrix_nms);
  ops.add_host("nms", "x; threshold: float = 1 -> ~out",
               "The boxes that no earlier, kept box overlaps. Float32.", nms_rule, run_nms);
}

}  // namespace oarlock::paddle
