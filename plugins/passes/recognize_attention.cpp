// Finds softmax(q k^T + mask) v, with scalar factors on any of q, k and the scores.
#include "passes.hpp"
#include "product.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

// Moves the scalar factors of `value` into `scale`.
Value unscaled(Value value, double& scale) {
  const Line line = Line::of(value);
  if (line.offset != 0) return value;
  scale *= line.slope;
  return line.x;
}

Value flipped_if(Builder& b, bool flip, Value x) {
  return flip ? transposed(b, x, swap_last_two(x.rank())) : x;
}

// A mask may repeat over the scores, but must not make them repeat.
bool fits_scores(Value mask, Value scores) {
  if (mask.rank() > scores.rank()) return false;
  const Dims dims = with_rank(mask.dims(), scores.rank());
  for (size_t axis = dims.size() - 2; axis < dims.size(); ++axis) {
    if (scores.dims()[axis] == 1 && dims[axis] != 1) return false;
  }
  return true;
}

Value attention_of(Builder& b, Op weighted_sum, Value scaled_scores, Value mask) {
  double scale = 1;
  const Op scores = sole_producer(unscaled(scaled_scores, scale), "tensor.matmul");
  // With constant keys or values these are two linear layers, whose weights are better packed.
  if (!scores || scores.operand(1).is_constant() || weighted_sum.operand(1).is_constant())
    return {};
  if (scores.block() != weighted_sum.block() || (mask && !fits_scores(mask, scores.result())))
    return {};
  const Value q =
      flipped_if(b, scores.bool_attr("transpose_a"), unscaled(scores.operand(0), scale));
  const Value k =
      flipped_if(b, !scores.bool_attr("transpose_b"), unscaled(scores.operand(1), scale));
  const Value v = flipped_if(b, weighted_sum.bool_attr("transpose_b"), weighted_sum.operand(1));
  return b("tensor.attention", {q, k, v, mask}, {{"scale", scale}});
}

}  // namespace

bool recognize_attention(Builder& b, Op op) {
  if (!op.is("tensor.matmul") || op.bool_attr("transpose_a")) return false;
  const Op softmax = sole_producer(op.operand(0), "tensor.softmax");
  if (!softmax || softmax.bool_attr("log") ||
      softmax.int_attr("axis") + 1 != std::ssize(softmax.result().dims())) {
    return false;
  }
  Value attention = attention_of(b, op, softmax.operand(0), {});
  if (const Op add = sole_producer(softmax.operand(0), "tensor.add"); add && !attention) {
    attention = attention_of(b, op, add.operand(0), add.operand(1));
    if (!attention) attention = attention_of(b, op, add.operand(1), add.operand(0));
  }
  if (attention) replace(b, op, attention);
  return static_cast<bool>(attention);
}

}  // namespace oarlock::passes
