// Turns two linear layers in a row into one, where that takes no more arithmetic.
#include "constant_folding.hpp"
#include "linear_layer.hpp"
#include "passes.hpp"

namespace oarlock::passes {
namespace {

// The weights are multiplied at every load. This many products take a few milliseconds.
constexpr double kMostProducts = 1 << 26;

double size_of_weights(Op layer) {
  return static_cast<double>(element_count(layer.operand(1).dims()));
}

// `merged` counts the new weights, and `inner` the channels between the layers.
bool is_cheaper(double merged, double first, double second, int64_t inner) {
  return merged <= first + second && merged * static_cast<double>(inner) <= kMostProducts;
}

Value as_matrix(Builder& b, Value weights, int64_t rows) {
  return reshaped_constant(b, weights, {rows, element_count(weights.dims()) / rows});
}

bool merge_convs(Builder& b, Op first, Op second) {
  const bool second_has_window = is_pointwise(first);
  if (!second_has_window && !is_pointwise(second)) return false;
  if (first.operand(2) && has_border(second)) return false;
  const Op windowed = second_has_window ? second : first;
  const int64_t inner = first.operand(1).dim(0);
  Dims dims = windowed.operand(1).dims();
  dims[0] = second.operand(1).dim(0);
  dims.back() = first.operand(1).dim(-1);
  const double merged_size = size_of_weights(first) * size_of_weights(second) / inner / inner;
  if (!is_cheaper(merged_size, size_of_weights(first), size_of_weights(second), inner))
    return false;

  std::vector<double> bias = bias_of(second);
  const std::vector<double> inner_bias = bias_of(first);
  const int64_t rows = element_count(second.operand(1).dims()) / inner;
  const float* weight = floats_of(second.operand(1));
  for (int64_t row = 0; row < rows; ++row) {
    double& sum = bias[row / (rows / dims[0])];
    for (const double shift : inner_bias) sum += shift * *weight++;
  }
  const Value product = b("tensor.matmul", {as_matrix(b, second.operand(1), rows),
                                            as_matrix(b, first.operand(1), inner)});
  const Value filter = folded(b, b("tensor.reshape", {folded(b, product), b.ints(dims)}));
  replace(b, second,
          clone(b, windowed, {first.operand(0), filter, bias_constant(b, bias)}).result());
  return true;
}

// The mean of a pointwise conv is the conv of the mean. If that reads fewer channels, it is also
// ready before the large conv runs, which can then apply a squeeze-excite gate as it stores.
bool take_mean_first(Builder& b, Op mean) {
  const Op conv = mean.operand(0).producer();
  if (!is_dense_conv(conv) || !is_pointwise(conv) || conv.block() != mean.block()) return false;
  const auto channel_axis = std::ssize(conv.result().dims()) - 1;
  if (mean.string_attr("kind") != "mean" || !mean.bool_attr("keep_dims") ||
      contains(mean.ints_attr("axes"), channel_axis)) {
    return false;
  }
  if (conv.operand(1).dim(-1) >= conv.operand(1).dim(0)) return false;
  const Value pooled = clone(b, mean, {conv.operand(0)}).result();
  replace(b, mean, clone(b, conv, {pooled, conv.operand(1), conv.operand(2)}).result());
  return true;
}

bool merge_matmuls(Builder& b, Op second) {
  Value between = second.operand(0);
  Value inner_bias;
  if (const Op add = sole_producer(between, "tensor.add"); Affine::of(add)) {
    between = step_input(add);
    inner_bias = other_operand(add, between);
  }
  const Op first = sole_producer(between, "tensor.matmul");
  if (!has_constant_matrix(first) || first.block() != second.block()) return false;
  const int64_t inner = between.dim(-1);
  if (inner_bias && element_count(inner_bias.dims()) != inner) return false;
  const double merged_size = size_of_weights(first) * size_of_weights(second) / inner / inner;
  if (!is_cheaper(merged_size, size_of_weights(first), size_of_weights(second), inner))
    return false;

  const auto times_second = [&](Value left, bool is_transposed) {
    return folded(
        b, clone(b, second, {left, second.operand(1)}, {{"transpose_a", is_transposed}}).result());
  };
  const Value weights = times_second(first.operand(1), first.bool_attr("transpose_b"));
  Value result = b("tensor.matmul", {first.operand(0), weights});
  if (inner_bias)
    result = b("tensor.add", {result, times_second(as_matrix(b, inner_bias, 1), false)});
  replace(b, second, result);
  return true;
}

}  // namespace

bool merge_chain(Builder& b, Op op) {
  if (op.is("tensor.reduce")) return take_mean_first(b, op);
  if (has_constant_matrix(op)) return merge_matmuls(b, op);
  if (!is_dense_conv(op)) return false;
  const Op first = sole_producer(op.operand(0), "tensor.conv");
  return is_dense_conv(first) && first.block() == op.block() && merge_convs(b, first, op);
}

}  // namespace oarlock::passes
