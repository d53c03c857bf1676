#include "kernels/detection.hpp"

#include <algorithm>
#include <cmath>

#include "lowering/lod.hpp"

namespace oarlock::paddle {
namespace {

float area(const Box& box, float pixel) {
  if (box.right < box.left || box.bottom < box.top) return 0;
  return (box.right - box.left + pixel) * (box.bottom - box.top + pixel);
}

}  // namespace

float overlap(const Box& a, const Box& b, float pixel) {
  if (b.left > a.right || b.right < a.left || b.top > a.bottom || b.bottom < a.top) return 0;
  const float shared = (std::min(a.right, b.right) - std::max(a.left, b.left) + pixel) *
                       (std::min(a.bottom, b.bottom) - std::max(a.top, b.top) + pixel);
  return shared / (area(a, pixel) + area(b, pixel) - shared);
}

void keep_best(std::vector<Candidate>& candidates, int64_t limit) {
  const auto is_better = [](const Candidate& a, const Candidate& b) {
    if (std::isnan(a.score) != std::isnan(b.score)) return std::isnan(b.score);
    return a.score > b.score || (!(a.score < b.score) && a.index < b.index);
  };
  if (limit >= 0 && limit < std::ssize(candidates)) {
    std::nth_element(candidates.begin(), candidates.begin() + limit, candidates.end(), is_better);
    candidates.resize(limit);
  }
  std::sort(candidates.begin(), candidates.end(), is_better);
}

std::vector<Candidate> suppress(const Call& call, std::span<const Candidate> candidates,
                                const Box* boxes, int64_t stride, float threshold, float eta,
                                float pixel, int64_t limit) {
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    if (std::ssize(kept) == limit) break;
    // Asking costs more than comparing with a few boxes.
    if (kept.size() >= 256) call.throw_if_cancelled();
    const auto is_apart = [&](const Candidate& other) {
      return overlap(boxes[candidate.index * stride], boxes[other.index * stride], pixel) <=
             threshold;
    };
    if (!std::all_of(kept.begin(), kept.end(), is_apart)) continue;
    kept.push_back(candidate);
    if (eta < 1 && threshold > 0.5F) threshold *= eta;
  }
  return kept;
}

void require_operand(Tensor x, DType dtype, const Dims& dims, std::string_view what) {
  if (!x) return;
  const auto may_equal = [](int64_t a, int64_t b) {
    return a == b || std::min(a, b) == kUnknownDim;
  };
  require(x.dtype() == dtype &&
              std::equal(dims.begin(), dims.end(), x.dims().begin(), x.dims().end(), may_equal),
          what, " must be ", dtype, AsShape{dims}, ", got ", x);
}

std::vector<int64_t> box_offsets(Tensor counts, int64_t boxes) {
  if (!counts) return {0, boxes};
  require(is_integer(counts.dtype()), "the counts of boxes must be integers, got ", counts);
  std::vector<int64_t> offsets{0};
  for (int64_t image = 0; image < counts.count(); ++image) {
    const auto count = counts.element<int64_t>(image);
    require(count >= 0 && count <= boxes - offsets.back(), "image ", image, " cannot have ", count,
            " boxes: ", boxes - offsets.back(), " are left");
    offsets.push_back(offsets.back() + count);
  }
  require(offsets.back() == boxes, "the counts add to ", offsets.back(), ", but there are ", boxes,
          " boxes");
  return offsets;
}

std::vector<int64_t> image_offsets(Tensor counts, Tensor images, Tensor boxes) {
  std::vector<int64_t> offsets = box_offsets(counts, boxes.dim(0));
  require(std::ssize(offsets) == images.dim(0) + 1, "there are ", images.dim(0),
          " images, but boxes for ", offsets.size() - 1);
  require(images.count() > 0, "the image is empty");
  return offsets;
}

int64_t image_of(const std::vector<int64_t>& offsets, int64_t box) {
  return std::upper_bound(offsets.begin(), offsets.end(), box) - offsets.begin() - 1;
}

Value box_counts(Op op, size_t boxes_operand) {
  if (op.operand(2)) return op.operand(2);
  const Value offsets = find_offsets(op.operand(boxes_operand));
  return offsets ? cast(lengths_from_offsets(offsets), DType::kI32) : Value();
}

Lower counts_from_lod(size_t boxes_operand) {
  return [boxes_operand](Op op) -> Values {
    const Value counts = box_counts(op, boxes_operand);
    if (op.operand(2) || !counts) return {};
    const Op counted =
        builder().create(op.name(), {op.operand(0), op.operand(1), counts}, attrs_of(op));
    return {counted.results().begin(), counted.results().end()};
  };
}

}  // namespace oarlock::paddle
