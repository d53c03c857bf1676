// Lets each convolution and linear layer take in the elementwise operations round it.
#include <algorithm>

#include "ops/functions.hpp"
#include "ops/layer_spec.hpp"
#include "passes/fusions.hpp"

namespace oarlock::gpu {
namespace {

using sdk::Op;
using sdk::Value;

bool is_per_channel(Value values, Value image) {
  const int64_t count = sdk::element_count(values.dims());
  return values.rank() <= image.rank() &&
         (count == 1 || (count > 0 && count == image.dim(-1) && count == values.dim(-1)));
}

bool is_gate(Value gate, Value image) {
  return gate.rank() == image.rank() && gate.rank() > 2 && gate.dim(-1) == image.dim(-1) &&
         gate.dim(-1) > 0 && sdk::element_count(gate.dims().subspan(1)) == gate.dim(-1);
}

// Where the layer's result is known to be broadcast, it would be computed again for each copy.
bool is_residual(Value residual, Value image) {
  if (residual.rank() == 0 || residual.rank() > image.rank()) return false;
  const auto is_kept = [](int64_t other, int64_t own) { return own != 1 || other == 1; };
  return residual.dim(-1) == image.dim(-1) &&
         std::ranges::equal(residual.dims(), image.dims().last(residual.rank()), is_kept);
}

// The factors of a resize that repeats each pixel a power of two times, or else none. For other
// factors its float arithmetic need not agree with a division.
Dims repeats_of(Op resize) {
  if (!resize || resize.operand(1) || resize.string_attr("kind") != "nearest" ||
      resize.string_attr("coordinates") != "asymmetric" ||
      resize.string_attr("rounding") != "floor") {
    return {};
  }
  Dims factors;
  for (const double scale : resize.floats_attr("scales")) {
    for (int bits = 0; bits <= kMaxRepeatBits; ++bits) {
      if (scale == 1 << bits) factors.push_back(1 << bits);
    }
  }
  return factors.size() + 2 == resize.result().rank() ? factors : Dims();
}

class Fusion {
 public:
  Fusion(sdk::Builder& builder, Op layer)
      : builder_(builder), layer_(layer), last_(layer), spec_(layer), attrs_(sdk::attrs_of(layer)) {
    std::ranges::copy(layer.operands(), operands_.begin());
  }

  // In the order of the epilogue.
  void run(const std::string& fused) {
    const bool moves_pixels = spec_.window.is_transposed;
    take_input_gate();
    take("tensor.add", kBias, is_per_channel);
    if (!moves_pixels) take("tensor.mul", kGate, is_gate);
    if (!moves_pixels) take_residual(/*is_last=*/false);
    take_activation();
    take("tensor.mul", kScale, is_per_channel);
    take("tensor.add", kShift, is_per_channel);
    if (!moves_pixels) take_residual(/*is_last=*/true);
    if ((last_ == layer_ && !operands_[kInputGate]) || last_.result().use_count() == 0) return;

    // Only where the last operation stood are all operands known.
    builder_.insert_before(last_);
    builder_.set_location(layer_.location());
    attrs_.push_back({"kind", layer_.name().substr(layer_.name().find('.') + 1)});
    while (!operands_.back()) operands_.pop_back();
    builder_.replace(last_, builder_(fused, operands_, attrs_));
  }

 private:
  // Takes in the next operation if it has this name and its other operand suits the role.
  bool take(std::string_view name, LayerOperand role, bool (*suits)(Value, Value)) {
    const Op next = successor(last_);
    if (operands_[role] || !next.is(name)) return false;
    const Value own = last_.result();
    const bool is_first = next.operand(0) == own;
    const Value other = next.operand(is_first ? 1 : 0);
    if (!(is_first || next.has_trait(OAR_TRAIT_COMMUTATIVE)) || !suits(other, own)) return false;
    operands_[role] = other;
    last_ = next;
    return true;
  }

  void take_input_gate() {
    const Op mul = operands_[kInput].producer("tensor.mul");
    if (!mul || successor(mul) != layer_ || !spec_.is_pointwise(operands_[kWeights].dims())) return;
    for (const size_t gate : {1, 0}) {
      if (!is_gate(mul.operand(gate), mul.operand(1 - gate))) continue;
      operands_[kInputGate] = mul.operand(gate);
      operands_[kInput] = mul.operand(1 - gate);
      return;
    }
  }

  void take_residual(bool is_last) {
    if (!take("tensor.add", kResidual, is_residual)) return;
    if (is_last) attrs_.push_back({"residual_last", true});
    const Op resize = operands_[kResidual].producer("tensor.resize");
    const Dims repeats = repeats_of(resize);
    if (repeats.empty() || resize.result().rank() != layer_.result().rank()) return;
    operands_[kResidual] = resize.operand(0);
    attrs_.push_back({"repeat", repeats});
  }

  void take_activation() {
    std::optional<Step> step = step_of(successor(last_));
    if (!step || !step->is_activation()) return;
    if (step->operands.size() == 1) {
      last_ = successor(last_);
    } else if (!take("tensor.prelu", kSlope, is_per_channel)) {
      return;
    }
    step->operands = {};
    attrs_.push_back({"activation", step_attr(builder_, *step)});
  }

  sdk::Builder& builder_;
  Op layer_, last_;
  LayerSpec spec_;
  sdk::Attrs attrs_;
  sdk::Values operands_ = sdk::Values(kLayerOperandCount);
};

bool is_fusable_layer(Op op) {
  if (!is_layer(op)) return false;
  const Value weights = op.operand(kWeights), bias = op.operand(kBias);
  return op.result().dtype() == DType::kF32 && op.result().rank() <= kMaxImageRank &&
         sdk::element_count(weights.dims()) > 0 &&
         (!op.is("tensor.matmul") || weights.rank() == 2) &&
         (!bias || is_per_channel(bias, op.result()));
}

}  // namespace

void fuse_layers(sdk::Builder& builder, const std::string& fused) {
  builder.apply_patterns([&](sdk::Builder& rewriter, Op op) {
    if (is_fusable_layer(op)) Fusion(rewriter, op).run(fused);
  });
}

}  // namespace oarlock::gpu
