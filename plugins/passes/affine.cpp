#include "affine.hpp"

#include <cmath>

namespace oarlock::passes {
namespace {

// Leaves room to multiply two such numbers and a weight within f32. False for NaN.
bool is_moderate(double value) { return std::abs(value) < 1e12; }

// The constant must not make the result larger than `x`.
bool follows_last_axis(Value constant, Value x) {
  const Ints dims = constant.dims();
  if (dims.size() > x.rank()) return false;
  if (dims.empty()) return true;
  return all_equal(dims.first(dims.size() - 1), 1) && dims.back() != 0 &&
         (dims.back() == 1 || dims.back() == x.dim(-1));
}

Value as_constant(Builder& b, const std::vector<double>& values) {
  if (std::ranges::count(values, values[0]) == std::ssize(values)) {
    return b.scalar(DType::kF32, values[0]);
  }
  const std::vector<float> narrow(values.begin(), values.end());
  return b.constant(Variable::copy_of(DType::kF32, {std::ssize(narrow)}, narrow.data()));
}

}  // namespace

std::optional<Affine> Affine::of(Op op) {
  if (!op || !op.has_trait(OAR_TRAIT_ELEMENTWISE) || op.result().dtype() != DType::kF32) return {};
  Affine step;
  if (op.is("tensor.neg") && !op.operand(0).is_constant()) {
    step.scale_ = {-1};
    return step;
  }
  if (op.operands().size() != 2 || op.operand(0).is_constant() == op.operand(1).is_constant())
    return {};
  const bool is_reversed = op.operand(0).is_constant();
  const bool adds = op.is("tensor.add") || op.is("tensor.sub");
  const bool divides = op.is("tensor.div") && !is_reversed;
  const Value constant = op.operand(is_reversed ? 0 : 1);
  if (!(adds || divides || op.is("tensor.mul")) || !follows_last_axis(constant, step_input(op)))
    return {};

  const Tensor tensor = constant.constant().tensor();
  std::vector<double> values(tensor.data<float>(), tensor.data<float>() + tensor.count());
  const bool subtracts = op.is("tensor.sub");
  for (double& value : values) {
    if (divides) value = 1 / value;
    if (subtracts && !is_reversed) value = -value;
    if (!is_moderate(value)) return {};
  }
  step.scale_.assign(values.size(), subtracts && is_reversed ? -1 : 1);
  step.shift_.assign(values.size(), 0);
  (adds ? step.shift_ : step.scale_) = std::move(values);
  return step;
}

bool Affine::scales() const {
  return std::ranges::any_of(scale_, [](double value) { return value != 1; });
}

bool Affine::shifts() const {
  return std::ranges::any_of(shift_, [](double value) { return value != 0; });
}

std::optional<Affine> Affine::then(const Affine& next) const {
  Affine both;
  both.scale_.resize(std::max(size(), next.size()));
  both.shift_.resize(both.size());
  for (size_t i = 0; i < both.size(); ++i) {
    both.scale_[i] = scale(i) * next.scale(i);
    both.shift_[i] = shift(i) * next.scale(i) + next.shift(i);
    if (!is_moderate(both.scale_[i]) || !is_moderate(both.shift_[i])) return {};
  }
  return both;
}

Value Affine::apply_scale(Builder& b, Value x) const {
  return scales() ? b("tensor.mul", {x, as_constant(b, scale_)}) : x;
}

Value Affine::apply_shift(Builder& b, Value x) const {
  return shifts() ? b("tensor.add", {x, as_constant(b, shift_)}) : x;
}

AffineChain AffineChain::after(Value start) {
  AffineChain chain{start, start};
  for (;; ++chain.length) {
    const Op user = chain.end.only_user();
    const std::optional<Affine> step = Affine::of(user);
    std::optional<Affine> longer = step ? chain.affine.then(*step) : std::nullopt;
    if (!longer) return chain;
    chain.affine = std::move(*longer);
    chain.end = user.result();
  }
}

AffineChain AffineChain::before(Value end) {
  AffineChain chain{end, end};
  for (; chain.start.use_count() == 1; ++chain.length) {
    const Op producer = chain.start.producer();
    const std::optional<Affine> step = Affine::of(producer);
    std::optional<Affine> longer = step ? step->then(chain.affine) : std::nullopt;
    if (!longer) break;
    chain.affine = std::move(*longer);
    chain.start = step_input(producer);
  }
  return chain;
}

}  // namespace oarlock::passes
