// Turns each convolution or matmul with constant weights into a cpu.conv_chain of one layer, which
// takes in the elementwise operations round it.
#include <optional>

#include "conv_ops/registration.hpp"
#include "conv_ops/steps.hpp"
#include "general/pixel_repeat.hpp"

namespace oarlock::cpu::conv {
namespace {

using sdk::Op;
using sdk::Value;

bool is_gate(Value value, int64_t channels) {
  return value.rank() == 4 && value.dim(1) == 1 && value.dim(2) == 1 && value.dim(3) == channels;
}

// The elements of a constant that has one, or one for each channel, and so changes no shape.
std::optional<std::vector<double>> channel_constant(Value value, Value image) {
  if (!value.is_constant() || value.rank() > image.rank()) return std::nullopt;
  const sdk::Tensor tensor = value.constant().tensor();
  const int64_t count = tensor.count();
  if (count != 1 && (count != image.dim(-1) || count != value.dim(-1))) return std::nullopt;
  return std::vector<double>(tensor.data<float>(), tensor.data<float>() + count);
}

class Fusion {
 public:
  Fusion(sdk::Builder& builder, Op layer) : builder_(builder), layer_(layer), last_(layer) {}

  void run() {
    const Step step = Step::of(builder_, layer_.name(), sdk::attrs_of(layer_));
    const LayerSpec spec = layer_spec(step, layer_.operand(1).dims());
    if (!is_supported(spec)) return;
    operands_[kInput] = layer_.operand(0);
    bias_ = layer_.operand(2);
    if (spec.is_pointwise() && !spec.rows.transposed) take_input_gate(spec.input_channels);
    if (!layers_.add_layer(step, layer_.operand(1).dims())) return;
    steps_.push_back(step.whole());
    for (Op user = last_.result().only_user(); user && user.block() == layer_.block() && take(user);
         user = user.result().only_user()) {
      last_ = user;
    }
    replace(spec.output_channels);
  }

 private:
  bool add(std::string_view name, const sdk::Attrs& attrs) {
    const Step step = Step::of(builder_, name, attrs);
    if (!layers_.add_other(step)) return false;
    steps_.push_back(step.whole());
    return true;
  }

  bool add_operand(std::string_view name, ChainOperand role, Value value, sdk::Attrs attrs = {}) {
    attrs.push_back({"with", kOperandNames[role]});
    if (!add(name, attrs)) return false;
    operands_[role] = value;
    return true;
  }

  void take_input_gate(int64_t channels) {
    const Op mul = operands_[kInput].producer("tensor.mul");
    if (!mul || mul.result().use_count() != 1 || mul.block() != layer_.block()) return;
    for (const size_t gate : {1, 0}) {
      const Value image = mul.operand(1 - gate);
      if (is_gate(mul.operand(gate), channels) && image.rank() == 4 && image.dim(3) == channels) {
        add_operand("tensor.mul", kInputGate, mul.operand(gate));
        operands_[kInput] = image;
        return;
      }
    }
  }

  bool take(Op user) {
    const Value value = last_.result();
    if (user.operands().size() == 1) return add(user.name(), sdk::attrs_of(user));
    const bool adds = user.is("tensor.add");
    const bool multiplies = user.is("tensor.mul");
    if (!adds && !multiplies && !(user.is("tensor.prelu") && user.operand(0) == value))
      return false;
    const Value other = user.operand(user.operand(0) == value ? 1 : 0);
    if (const auto constant = channel_constant(other, value)) {
      if (!adds || last_ != layer_ || bias_) return add(user.name(), {{"with", *constant}});
      added_bias_ = *constant;
      return true;
    }
    if (multiplies && value.rank() == 4 && is_gate(other, value.dim(3))) {
      return add_operand(user.name(), kOutputGate, other);
    }
    return adds && take_residual(value, other);
  }

  bool take_residual(Value value, Value other) {
    if (other.rank() == 0 || other.rank() > value.rank() || other.dim(-1) != value.dim(-1)) {
      return false;
    }
    // The layer would be computed again for each pixel that it is broadcast to.
    for (int64_t axis = -2; axis >= -static_cast<int64_t>(other.rank()); --axis) {
      if (value.dim(axis) == 1 && other.dim(axis) != 1) return false;
    }
    const Op resize = other.producer("tensor.resize");
    if (const auto repeat = repeat_of(resize)) {
      return add_operand("tensor.add", kResidual, resize.operand(0), {{"repeat", *repeat}});
    }
    return add_operand("tensor.add", kResidual, other);
  }

  // The chain stands where its last step stood, since only there are all its operands known.
  void replace(int64_t channels) {
    builder_.insert_before(last_);
    builder_.set_location(layer_.location());
    if (!bias_) {
      std::vector<float> values(added_bias_.begin(), added_bias_.end());
      values.resize(channels, static_cast<float>(added_bias_[0]));
      bias_ = builder_.constant(sdk::Variable::copy_of(DType::kF32, {channels}, values.data()));
    }
    operands_.insert(operands_.end(), {layer_.operand(1), bias_});
    const bool winograd = builder_.options()["cpu.winograd"].as_bool();
    builder_.replace(last_,
                     builder_(kChainOp, operands_, {{"steps", steps_}, {"winograd", winograd}}));
  }

  sdk::Builder& builder_;
  Op layer_;
  Op last_;
  LayerList layers_{false};
  std::vector<sdk::Attr> steps_;
  sdk::Values operands_ = sdk::Values(kFirstWeight);
  Value bias_;
  std::vector<double> added_bias_{0};
};

bool is_constant_layer(Op op) {
  const bool matmul = op.is("tensor.matmul");
  if (!matmul && !op.is("tensor.conv") && !op.is("tensor.conv_transpose")) return false;
  // A single column would fill one lane of each tile. tensor.matmul takes dot products instead.
  if (matmul && op.result().dim(-1) == 1) return false;
  return op.operand(0).dtype() == DType::kF32 && op.operand(0).rank() <= 4 &&
         op.operand(1).is_constant() && (!op.operand(2) || op.operand(2).is_constant()) &&
         (!matmul || op.operand(1).rank() == 2);
}

void fuse_epilogues(sdk::Builder& builder) {
  builder.apply_patterns([](sdk::Builder& rewriter, Op op) {
    if (is_constant_layer(op) && op.result().use_count() > 0) Fusion(rewriter, op).run();
  });
}

}  // namespace

void add_epilogue_fusion(sdk::Registrar& registrar) {
  registrar.add_option({.name = "cpu.winograd",
                        .doc =
                            "Lets convolutions use Winograd's algorithm, which is faster, rounds "
                            "a little worse and spreads a NaN over its tile.",
                        .kind = OAR_ATTR_BOOL,
                        .default_value = "true"});
  registrar.add_pass({.name = "cpu-fuse-epilogues",
                      .doc = "Fuses gates, bias, activation, affine and residual into convolutions "
                             "and matmuls with constant weights.",
                      .stage = OAR_STAGE_BACKEND,
                      .order = kEpilogueFusionOrder,
                      .backend = "cpu",
                      .run = fuse_epilogues});
}

}  // namespace oarlock::cpu::conv
