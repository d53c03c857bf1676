#include "linear_layer.hpp"

namespace oarlock::passes {
namespace {

bool is_weight(Value value) {
  return value.is_constant() && value.dtype() == DType::kF32 && !contains(value.dims(), 0);
}

bool has_one_tap(Op conv) {
  const Ints dims = conv.operand(1).dims();
  return all_equal(dims.subspan(1, dims.size() - 2), 1);
}

}  // namespace

bool has_constant_filter(Op op) {
  return (op.is("tensor.conv") || op.is("tensor.conv_transpose")) && is_weight(op.operand(1)) &&
         (!op.operand(2) || is_weight(op.operand(2)));
}

bool is_dense_conv(Op op) {
  return op.is("tensor.conv") && has_constant_filter(op) && op.int_attr("groups") == 1;
}

bool has_border(Op conv) {
  if (conv.is("tensor.conv_transpose")) return true;
  return conv.bool_attr("same") ? !has_one_tap(conv) : !all_equal(conv.ints_attr("pads"), 0);
}

bool is_pointwise(Op conv) {
  return has_one_tap(conv) && !has_border(conv) && all_equal(conv.ints_attr("strides"), 1);
}

bool has_constant_matrix(Op op) {
  return op.is("tensor.matmul") && is_weight(op.operand(1)) && op.operand(1).rank() == 2 &&
         !op.bool_attr("transpose_a");
}

std::vector<double> bias_of(Op conv) {
  const int64_t count = conv.operand(1).dim(0);
  if (!conv.operand(2)) return std::vector<double>(count);
  const float* bias = floats_of(conv.operand(2));
  return {bias, bias + count};
}

Value bias_constant(Builder& b, const std::vector<double>& bias) {
  if (std::ranges::count(bias, 0.0) == std::ssize(bias)) return {};
  const std::vector<float> narrow(bias.begin(), bias.end());
  return b.constant(Variable::copy_of(DType::kF32, {std::ssize(narrow)}, narrow.data()));
}

WeightUpdate::WeightUpdate(Builder& b, Value old) : from(floats_of(old)), value(old) {
  if (const Tensor own = b.writable(old)) {
    to = own.data<float>();
    return;
  }
  const Variable fresh = Variable::allocate(DType::kF32, old.dims());
  to = fresh.tensor().data<float>();
  value = b.constant(fresh);
}

}  // namespace oarlock::passes
