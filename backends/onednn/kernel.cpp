#include "kernel.hpp"

#include <algorithm>

#include "fusion.hpp"
#include "packed_weights.hpp"
#include "post_op.hpp"
#include "sequence.hpp"
#include "stream.hpp"

namespace oarlock::onednn {
namespace {

size_t bytes_of(Ints dims) { return sdk::element_count(dims) * sizeof(float); }

// Lays out one operation as primitives: its layer with as many post-ops as a tuned primitive takes,
// and then each of the others alone.
class Planner {
 public:
  Planner(sdk::Preparation& preparation, Op op, std::span<const PostOp> post_ops)
      : preparation_(preparation),
        op_(op),
        post_ops_(post_ops),
        dims_(preparation.operand(0).dims()) {}

  void add_layer(const Layer& layer, PackedWeights* packed) {
    dims_ = layer_dims(layer, op_, {operand(0).abi(), preparation_.operand_count()});
    value_ = place_for(dims_);
    if (operand(0).count() == 0) return add_empty_layer(layer);
    const LayerDesc desc = layer.describe({op_, operand(0), operand(1), operand(2), dims_});
    const auto [primitive, fused_count] = choose_primitive(desc);
    const Desc wanted = layer.is_product ? primitive.weights_desc(0) : desc.weights;
    const bool reorders = !packed && wanted != desc.weights;
    const Place weights =
        reorders ? reorder_weights(desc.weights, wanted) : Place{Place::kOperand, 1};

    sequence_.add(primitive);
    sequence_.bind(DNNL_ARG_SRC, desc.x, {Place::kOperand, 0});
    sequence_.bind(DNNL_ARG_DST, desc.layout(dims_), value_);
    if (packed) {
      sequence_.bind(desc.weights_argument, packed->in_order(wanted, desc.weights));
    } else if (operand(1)) {
      sequence_.bind(desc.weights_argument, wanted, weights);
    }
    if (operand(2)) sequence_.bind(desc.bias_argument, desc.bias, {Place::kOperand, 2});
    for (int index = 0; index < fused_count; ++index) {
      if (!post_ops_[index].is_binary()) continue;
      sequence_.bind(DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | DNNL_ARG_SRC_1,
                     desc.layout(operand(next_other_).dims()), {Place::kOperand, next_other_});
      ++next_other_;
    }
    post_ops_ = post_ops_.subspan(fused_count);
    preparation_.set_flops(desc.flops);
  }

  Sequence finish() {
    for (const PostOp& post_op : post_ops_)
      post_op.is_binary() ? add_binary(post_op.algorithm, next_other_++) : add_activation(post_op);
    preparation_.set_scratch(sequence_.scratch_bytes());
    return std::move(sequence_);
  }

 private:
  Tensor operand(size_t index) const { return preparation_.operand(index); }

  // A value waits in scratch memory until broadcasting has given it the result's size.
  Place place_for(const Dims& dims) {
    const bool is_whole = bytes_of(dims) == preparation_.result().bytes();
    return is_whole ? Place{Place::kResult} : sequence_.new_scratch(bytes_of(dims));
  }

  // oneDNN would leave the result unwritten.
  void add_empty_layer(const Layer& layer) {
    sequence_.fill(value_, sdk::element_count(dims_), layer.of_nothing(op_));
    if (operand(2)) add_binary(dnnl::algorithm::binary_add, 2);
  }

  // The post-ops up to the first whose operand is neither the layer's shape nor one row of it.
  dnnl::post_ops simple_post_ops(const LayerDesc& desc, size_t limit) const {
    dnnl::post_ops chain;
    size_t other = next_other_;
    for (const PostOp& post_op : post_ops_.first(limit)) {
      if (!post_op.is_binary()) {
        chain.append_eltwise(post_op.algorithm, post_op.alpha, post_op.beta);
        continue;
      }
      const Tensor tensor = operand(other++);
      const bool is_row = tensor.rank() > 0 && tensor.rank() <= dims_.size() &&
                          tensor.dim(-1) == dims_.back() && tensor.count() == dims_.back();
      if (!is_row && !sdk::equal(tensor.dims(), dims_)) break;
      const Desc layout = desc.layout(tensor.dims());
      if (layout.is_zero()) break;
      chain.append_binary(post_op.algorithm, layout);
    }
    return chain;
  }

  std::pair<dnnl::primitive_desc, int> choose_primitive(const LayerDesc& desc) const {
    for (size_t limit = post_ops_.size();;) {
      const dnnl::post_ops chain = simple_post_ops(desc, limit);
      dnnl::primitive_attr attr = Sequence::attributes();
      attr.set_post_ops(chain);
      const dnnl::primitive_desc primitive = desc.primitive(attr);
      // The reference implementations take any post-op, and are a hundred times slower.
      const bool is_tuned =
          primitive && !std::string_view(primitive.impl_info_str()).starts_with("ref");
      if (is_tuned || (primitive && chain.len() == 0)) return {primitive, chain.len()};
      if (chain.len() == 0) sdk::unsupported("oneDNN has no primitive for the input ", operand(0));
      limit = chain.len() - 1;
    }
  }

  Place reorder_weights(const Desc& stored, const Desc& wanted) {
    const Place place = sequence_.new_scratch(wanted.get_size());
    sequence_.add(
        dnnl::reorder::primitive_desc(engine(), stored, engine(), wanted, Sequence::attributes()));
    sequence_.bind(DNNL_ARG_FROM, stored, {Place::kOperand, 1});
    sequence_.bind(DNNL_ARG_TO, wanted, place);
    return place;
  }

  void add_activation(const PostOp& post_op) {
    const Desc flat = dense(Dims{sdk::element_count(dims_)});
    sequence_.add(dnnl::eltwise_forward::primitive_desc(engine(), kInference, post_op.algorithm,
                                                        flat, flat, post_op.alpha, post_op.beta,
                                                        Sequence::attributes()));
    sequence_.bind(DNNL_ARG_SRC, flat, value_);
    if (value_.kind == Place::kOperand) value_ = {Place::kResult};
    sequence_.bind(DNNL_ARG_DST, flat, value_);
  }

  void add_binary(dnnl::algorithm algorithm, size_t other) {
    const Dims dims = broadcast_dims(op_, dims_, *operand(other).abi());
    const Desc left = dense(with_rank(dims_, dims.size()));
    const Desc right = dense(with_rank(operand(other).dims(), dims.size()));
    sequence_.add(dnnl::binary::primitive_desc(engine(), algorithm, left, right, dense(dims),
                                               Sequence::attributes()));
    sequence_.bind(DNNL_ARG_SRC_0, left, value_);
    sequence_.bind(DNNL_ARG_SRC_1, right, {Place::kOperand, other});
    if (bytes_of(dims) != bytes_of(dims_)) value_ = place_for(dims);
    dims_ = dims;
    sequence_.bind(DNNL_ARG_DST, dense(dims), value_);
  }

  sdk::Preparation& preparation_;
  Op op_;
  std::span<const PostOp> post_ops_;  // Those still to do.
  size_t next_other_ = kLayerOperands;
  Dims dims_;  // Of the value so far.
  Place value_{Place::kOperand, 0};
  Sequence sequence_;
};

class Kernel : public sdk::Kernel {
 public:
  Kernel(sdk::KernelSetup& setup, const Layer* layer, std::vector<PostOp> post_ops)
      : op_(setup.op()), layer_(layer), post_ops_(std::move(post_ops)) {
    if (!layer) setup.operand_takes(0, sdk::kOverwritable);
    if (!layer || !layer->is_product || !op_.operand(1).is_constant()) return;
    packed_ = std::make_unique<PackedWeights>(op_.operand(1).constant());
    setup.operand_takes(1, sdk::kPacked);
  }

  void prepare(sdk::Preparation& preparation) const override {
    arena_for(preparation.thread_count()).execute([&] {
      Planner planner(preparation, op_, post_ops_);
      if (layer_) planner.add_layer(*layer_, packed_.get());
      preparation.plan(planner.finish());
    });
  }

  void run(const sdk::Call& call) const override {
    // The host gives no stream when it folds constants or works out shapes.
    Stream* stream = static_cast<Stream*>(call.stream());
    std::optional<Stream> own;
    call.plan<Sequence>().run(call, stream ? *stream : own.emplace());
    if (is_max_pool(op_)) mend_max_pool(op_, call.operand(0), call.result());
  }

 private:
  Op op_;
  const Layer* layer_;  // Null for an activation alone.
  std::vector<PostOp> post_ops_;
  std::unique_ptr<PackedWeights> packed_;
};

std::unique_ptr<sdk::Kernel> create(sdk::KernelSetup& setup) {
  const Op op = setup.op();
  const Layer* layer = layer_named(op.is(kFusedOp) ? op.string_attr("layer") : op.name());
  if (op.result().dtype() != DType::kF32 || (layer && !layer->admits(op))) return nullptr;
  std::vector<PostOp> post_ops;
  if (const auto activation = PostOp::of_activation(op)) post_ops.push_back(*activation);
  if (op.is(kFusedOp)) {
    for (const sdk::Attr attr : op.attr("post_ops").as_array())
      post_ops.push_back(PostOp::of_attr(attr));
  }
  return std::make_unique<Kernel>(setup, layer, std::move(post_ops));
}

}  // namespace

void add_kernels(sdk::Registrar& registrar) {
  registrar.add_kernel("onednn", kFusedOp, create);
  for (const Layer* layer : kLayers) registrar.add_kernel("onednn", layer->op, create);
  // oneDNN's other activations lose a NaN or an infinity.
  for (const char* activation :
       {"tensor.sigmoid", "tensor.silu", "tensor.hard_swish", "tensor.tanh"})
    registrar.add_kernel("onednn", activation, create);
}

}  // namespace oarlock::onednn
