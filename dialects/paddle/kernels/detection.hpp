// What the host kernels for detection share.
#pragma once

#include <span>
#include <vector>

#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {

struct Box {
  float left, top, right, bottom;
};

struct Candidate {
  float score;
  int64_t index;
};

// Intersection over union. `pixel` is 1 where a box includes its far edges, else 0.
float overlap(const Box& a, const Box& b, float pixel);
// Keeps the `limit` best, or all if it is negative, with the best first and ties in order.
void keep_best(std::vector<Candidate>& candidates, int64_t limit);
// Greedy suppression, from the first candidate on. An `eta` below 1 tightens the threshold after
// each box that is kept. A candidate's box is `boxes[index * stride]`. Stops once it has kept
// `limit`, unless that is negative.
std::vector<Candidate> suppress(const Call& call, std::span<const Candidate> candidates,
                                const Box* boxes, int64_t stride, float threshold, float eta,
                                float pixel, int64_t limit);

// For shape rules. kUnknownDim in `dims` takes any size, and an omitted operand passes.
void require_operand(Tensor x, DType dtype, const Dims& dims, std::string_view what);
// Where each image's boxes start, and last their total, which must be `boxes`.
std::vector<int64_t> box_offsets(Tensor counts, int64_t boxes);
// The same, after checking that `images` has pixels and as many images as are counted.
std::vector<int64_t> image_offsets(Tensor counts, Tensor images, Tensor boxes);
int64_t image_of(const std::vector<int64_t>& offsets, int64_t box);
// For operators whose third operand counts each image's boxes: that operand, or else the counts in
// the LoD of the boxes, or else null.
Value box_counts(Op op, size_t boxes_operand);
// A lowering that fills in those counts.
Lower counts_from_lod(size_t boxes_operand);

// Part of `add_region_pooling`.
void add_region_align(Operators& ops);

template <class T>
void set_result(const Call& call, size_t index, const std::vector<T>& elements, const Dims& dims) {
  call.set_result(index, Variable::copy_of(kDTypeOf<T>, dims, elements.data()));
}

}  // namespace oarlock::paddle
