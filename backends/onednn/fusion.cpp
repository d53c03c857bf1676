#include "fusion.hpp"

#include <algorithm>

#include "oarlock/sdk/borrowed_rule.hpp"
#include "post_op.hpp"

namespace oarlock::onednn {
namespace {

using sdk::Value;

constexpr size_t kMaxPostOps = 8;
constexpr const char* kAssumeFinite = "onednn.assume_finite";

void fused_rule(sdk::ShapeQuery& query) {
  const Op op = query.op();
  const Layer* layer = layer_named(op.string_attr("layer"));
  sdk::require(layer, "oneDNN has no layer ", op.string_attr("layer"));
  const std::span operands(query.operand(0).abi(), query.operand_count());
  sdk::require(operands.size() >= kLayerOperands && query.operand(0).dtype() == DType::kF32,
               "it takes an f32 input, then weights and a bias or none for each");
  Dims dims = layer_dims(*layer, op, operands);
  size_t next = kLayerOperands;
  for (const sdk::Attr attr : op.attr("post_ops").as_array()) {
    if (!PostOp::of_attr(attr).is_binary()) continue;
    sdk::require(next < operands.size(), "a post-op lacks its operand");
    sdk::require(query.operand(next).dtype() == DType::kF32, "a post-op's operand must be f32");
    dims = broadcast_dims(op, dims, operands[next++]);
  }
  query.set_result(DType::kF32, dims);
}

class Fusion {
 public:
  Fusion(Op layer, bool assumes_finite)
      : assumes_finite_(assumes_finite),
        layer_(layer),
        last_(layer),
        operands_{layer.operand(0), layer.operand(1), layer.operand(2)} {}

  void apply(sdk::Builder& builder) {
    while (post_ops_.size() < kMaxPostOps) {
      const Op user = last_.result().only_user();
      if (!user || user.block() != layer_.block() || !take(user)) break;
      last_ = user;
    }
    if (post_ops_.empty()) return;
    std::vector<sdk::Attr> post_ops;
    for (const PostOp& post_op : post_ops_) post_ops.push_back(post_op.as_attr(builder));
    sdk::Attrs attrs = sdk::attrs_of(layer_);
    attrs.push_back({"layer", layer_.name()});
    attrs.push_back({"post_ops", post_ops});
    builder.insert_before(last_);
    builder.set_location(layer_.location());
    builder.replace(last_, builder(kFusedOp, operands_, attrs));
  }

 private:
  bool add(PostOp post_op) {
    if (!assumes_finite_ && !post_op.takes_any_value()) return false;
    post_ops_.push_back(post_op);
    return true;
  }

  bool take(Op user) {
    using enum dnnl::algorithm;
    if (const auto activation = PostOp::of_activation(user)) return add(*activation);
    const Value value = last_.result();
    const bool adds = user.is("tensor.add");
    const bool is_leaky = user.is("tensor.prelu") && user.operand(0) == value;
    if (!adds && !is_leaky && !user.is("tensor.mul")) return false;
    const Value other = user.operand(user.operand(0) == value ? 1 : 0);
    if (other.rank() > value.rank()) return false;
    if (other.is_constant() && other.constant().tensor().count() == 1) {
      const float number = *other.constant().tensor().data<float>();
      if (is_leaky) return add({eltwise_relu, number});
      return add({eltwise_linear, adds ? 1 : number, adds ? number : 0});
    }
    if (is_leaky || other.rank() == 0 || other.dim(-1) != value.dim(-1)) return false;
    // oneDNN is slow to broadcast the layer's result, as a gate's would be to its image.
    for (int64_t axis = -2; axis >= -static_cast<int64_t>(other.rank()); --axis) {
      if (value.dim(axis) == 1 && other.dim(axis) != 1) return false;
    }
    operands_.push_back(other);
    return add({adds ? binary_add : binary_mul});
  }

  bool assumes_finite_;
  Op layer_;
  Op last_;
  sdk::Values operands_;
  std::vector<PostOp> post_ops_;
};

void fuse_post_ops(sdk::Builder& builder) {
  builder.apply_patterns([](sdk::Builder& rewriter, Op op) {
    const Layer* layer = layer_named(op.name());
    if (layer && op.result().dtype() == DType::kF32 && layer->admits(op) && !is_max_pool(op))
      Fusion(op, rewriter.options()[kAssumeFinite].as_bool()).apply(rewriter);
  });
}

}  // namespace

Dims layer_dims(const Layer& layer, Op op, std::span<const oar_tensor> operands) {
  return sdk::result_dims(layer.op, op, operands.first(std::min(operands.size(), kLayerOperands)));
}

Dims broadcast_dims(Op op, Ints dims, const oar_tensor& operand) {
  const oar_tensor both[] = {{.rank = static_cast<int32_t>(dims.size()),
                              .dtype = to_abi(DType::kF32),
                              .shape = dims.data()},
                             operand};
  return sdk::result_dims("tensor.add", op, both);
}

void add_fusion(sdk::Registrar& registrar) {
  registrar.add_dialect({.name = "onednn", .doc = "The fused operators of the onednn backend."});
  registrar.add_op(
      {.name = kFusedOp,
       .signature = "x, weights?, bias?, others*; layer: string, post_ops: array, ...",
       .doc = "The operator `layer`, with its attributes, and then elementwise steps. Each add and "
              "mul among them takes the next of `others`.",
       .shape_rule = fused_rule});
  registrar.add_option(
      {.name = kAssumeFinite,
       .doc = "Also fuses the activations in which oneDNN loses a NaN or an infinity.",
       .kind = OAR_ATTR_BOOL,
       .default_value = "false"});
  registrar.add_pass({.name = "onednn-fuse-post-ops",
                      .doc = "Joins activations, sums and products to the layer before them.",
                      .stage = OAR_STAGE_BACKEND,
                      .backend = "onednn",
                      .run = fuse_post_ops});
}

}  // namespace oarlock::onednn
