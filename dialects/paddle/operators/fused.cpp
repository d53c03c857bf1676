// The fused layers of `paddle.incubate.nn`, and flash attention. Paddle runs most only on a GPU.
// Here they are spelled out, and each backend fuses them in its own way.

#include <cmath>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// The first results of fused_attention, which only its gradient reads.
constexpr size_t kTrainingResults = 18;

Value plus(Value x, Value addend) { return addend ? x + cast(addend, x.dtype()) : x; }

void require_no_random_drops(Op op, std::string_view rate) {
  if (op.float_attr(rate) != 0 && !op.bool_attr("is_test")) {
    unsupported("dropout in training mode is not supported");
  }
}

// What is left of dropout in inference.
Value dropped(Op op, Value x, std::string_view rate, std::string_view mode) {
  require_no_random_drops(op, rate);
  return op.string_attr(mode) == "upscale_in_train" ? x : x * (1 - op.float_attr(rate));
}

// Half-precision models keep a norm's weights in float32.
Value normalised(Value x, Value scale, Value bias, double epsilon) {
  const auto like_x = [&](Value weight) { return weight ? cast(weight, x.dtype()) : weight; };
  return emit("layer_norm", {x, like_x(scale), like_x(bias)},
              {{"axis", rank_of(x) - 1}, {"epsilon", epsilon}});
}

Value activated(Value x, std::string_view name, bool approximate) {
  if (name == "gelu") return emit("gelu", {x}, {{"approximate", approximate}});
  return name == "relu" ? apply("relu", x) : x;
}

void require_one_device(Op op) {
  if (op.int_attr("ring_id") != -1) unsupported("a layer that is split over devices cannot run");
}

// To add to scores: the last query sees every key, and each earlier one a key fewer.
Value causal_mask(const Size& queries, const Size& keys, DType dtype) {
  const Value visible = less_equal(iota(keys), unsqueeze(iota(queries), {1}) + (keys - queries));
  return select(visible, Term(0).as(dtype), -INFINITY);
}

// On [batch, heads, length, depth].
Value attend(Value q, Value k, Value v, Value mask) {
  const Size depth = dim(q, -1);
  if (mask) mask = cast(mask, q.dtype());
  if (depth.is_known()) {
    return emit("attention", {q, k, v, mask},
                {{"scale", 1 / std::sqrt(static_cast<double>(depth.number()))}});
  }
  return emit("attention", {q / apply("sqrt", Term(depth).as(q.dtype())), k, v, mask},
              {{"scale", 1.0}});
}

// [3, batch, heads, length, depth].
Value project_qkv(Op op, Value x) {
  const bool is_matrix = op.bool_attr("transpose_qkv_wb");
  const Value weight = op.operand(3), bias = op.operand(4);
  require_rank(weight, is_matrix ? 2 : 4, "qkv_weight");
  const Size heads = is_matrix ? positive_attr(op, "num_heads") : dim(weight, 1);
  const Size depth = is_matrix ? dim(weight, 1) / (heads * 3) : dim(weight, 2);
  const Value y = matmul(x, is_matrix ? weight : merge_axes(weight, 0, 3), false, !is_matrix);
  return transpose(split_axis(plus(y, bias ? flatten(bias) : bias), 2, {3, heads, depth}),
                   {2, 0, 3, 1, 4});
}

Results fused_attention(Op op) {
  require_one_device(op);
  const Value x = op.operand(0);
  require_rank(x, 3, "x");
  const bool norm_first = op.bool_attr("pre_layer_norm");
  const Value qkv = project_qkv(
      op, norm_first ? normalised(x, op.operand(1), op.operand(2), op.float_attr("epsilon")) : x);
  Value k = pick(qkv, 0, 1), v = pick(qkv, 0, 2);
  const Value cache = op.operand(5);
  if (cache) {
    k = concat({pick(cache, 0, 0), k}, 2);
    v = concat({pick(cache, 0, 1), v}, 2);
  }
  Value y = merge_axes(move_axis(attend(pick(qkv, 0, 0), k, v, op.operand(6)), 1, 2), 2, 4);
  y = dropped(op, y, "attn_dropout_rate", "attn_dropout_implementation");
  y = plus(matmul(y, op.operand(7)), op.operand(8));
  y = dropped(op, y, "dropout_rate", "dropout_implementation");
  if (op.bool_attr("add_residual")) y = y + x;
  if (!norm_first) y = normalised(y, op.operand(9), op.operand(10), op.float_attr("ln_epsilon"));

  Values results(kTrainingResults);
  results.insert(results.end(), {cache ? stack({k, v}, 0) : Value(), y});
  return results;
}

Value fused_feedforward(Op op) {
  require_one_device(op);
  const Value x = op.operand(0);
  const bool norm_first = op.bool_attr("pre_layer_norm");
  Value y = x;
  if (norm_first) y = normalised(y, op.operand(7), op.operand(8), op.float_attr("ln1_epsilon"));
  y = activated(plus(matmul(y, op.operand(3)), op.operand(4)), op.string_attr("act_method"), false);
  y = dropped(op, y, "dropout1_prob", "dropout1_implementation");
  y = plus(matmul(y, op.operand(5)), op.operand(6));
  y = dropped(op, y, "dropout2_prob", "dropout2_implementation");
  if (op.bool_attr("add_residual")) y = y + x;
  return norm_first ? y
                    : normalised(y, op.operand(9), op.operand(10), op.float_attr("ln2_epsilon"));
}

Value residual_layer_norm(Op op) {
  const Value y =
      dropped(op, plus(op.operand(0), op.operand(2)), "dropout_rate", "dropout_implementation");
  return normalised(y + op.operand(1), op.operand(3), op.operand(4), op.float_attr("ln_epsilon"));
}

Value gemm_epilogue(Op op) {
  const Value y =
      matmul(op.operand(0), op.operand(1), op.bool_attr("trans_x"), op.bool_attr("trans_y"));
  return activated(plus(y, op.operand(2)), op.string_attr("activation"), true);
}

Value flash_attention(Op op) {
  require_no_random_drops(op, "dropout");
  const auto by_head = [&](size_t index) {
    require_rank(op.operand(index), 4, "each of q, k and v");
    return move_axis(op.operand(index), 2, 1);
  };
  const Value q = by_head(0);
  // Neighbouring query heads may share a head of keys and values.
  const auto for_each_query_head = [&](Value x) {
    const Size sharers = dim(q, 1) / dim(x, 1);
    return sharers.is(1) ? x : gather(x, iota(dim(q, 1)) / sharers, 1);
  };
  const Value k = for_each_query_head(by_head(1)), v = for_each_query_head(by_head(2));
  Value mask = op.operand(4);
  if (op.bool_attr("causal")) mask = plus(causal_mask(dim(q, 2), dim(k, 2), q.dtype()), mask);
  return move_axis(attend(q, k, v, mask), 1, 2);
}

Value softmax(Value x) { return emit("softmax", {x}, {{"axis", rank_of(x) - 1}}); }

std::string mode_signature(std::string_view prefix) {
  return cat(prefix, R"(_implementation: downgrade_in_infer|upscale_in_train = )",
             R"("downgrade_in_infer", )", prefix, "_fix_seed: bool = false, ");
}

std::string dropout_signature(std::string_view prefix) {
  return cat(prefix, "_rate: float = 0.5, ", mode_signature(prefix), prefix, "_seed: int = 0, ");
}

void add_transformer_layers(Operators& ops) {
  constexpr std::string_view kBlock =
      "pre_layer_norm: bool = false, is_test: bool = false, add_residual: bool = true, "
      "ring_id: int = -1";
  ops.add("fused_attention",
          cat("x, ln_scale?, ln_bias?, qkv_weight, qkv_bias?, cache_kv?, src_mask?, "
              "out_linear_weight, out_linear_bias?, ln_scale_2?, ln_bias_2?; num_heads: int = -1, "
              "transpose_qkv_wb: bool = false, epsilon: float = 0.00001, "
              "ln_epsilon: float = 0.00001, ",
              dropout_signature("attn_dropout"), dropout_signature("dropout"), kBlock,
              " -> ln_mean, ln_var, ln_out, qkv_out, qkv_bias_out, transpose_out_2, qk_out, "
              "qktv_out, softmax_out, attn_dropout_mask_out, attn_dropout_out, src_mask_out, "
              "fmha_out, out_linear_out, dropout_mask_out, ln_mean_2, ln_var_2, "
              "bias_dropout_residual_out, cache_kv_out, out"),
          "Self-attention with its projections, residual and layer norm.", fused_attention);
  ops.add("fused_feedforward",
          cat("x, dropout1_seed?, dropout2_seed?, linear1_weight, linear1_bias?, linear2_weight, "
              "linear2_bias?, ln1_scale?, ln1_bias?, ln2_scale?, ln2_bias?; "
              "ln1_epsilon: float = 0.00001, ln2_epsilon: float = 0.00001, "
              R"(act_method: relu|gelu = "gelu", dropout1_prob: float = 0.5, )"
              "dropout2_prob: float = 0.5, dropout1_seed_val: int = 0, "
              "dropout2_seed_val: int = 0, ",
              mode_signature("dropout1"), mode_signature("dropout2"), kBlock,
              " -> out, dropout1_mask, dropout2_mask, ln1_mean, ln1_variance, ln2_mean, "
              "ln2_variance, linear1_out, ln1_out, dropout1_out, dropout2_out"),
          "Two linear layers with their residual and layer norm.", fused_feedforward);
  ops.add("fused_bias_dropout_residual_layer_norm",
          cat("x, residual, bias?, ln_scale?, ln_bias?; ", dropout_signature("dropout"),
              "is_test: bool = false, ln_epsilon: float = 0.00001 "
              "-> y, bias_dropout_residual_out, dropout_mask_out, ln_mean, ln_variance"),
          "`layer_norm(dropout(x + bias) + residual)`.", residual_layer_norm);
}

}  // namespace

void add_fused(Operators& ops) {
  add_transformer_layers(ops);
  ops.add("fused_gemm_epilogue",
          "x, y, bias; trans_x: bool = false, trans_y: bool = false, "
          R"(activation: none|relu|gelu = "none" -> out, reserve_space)",
          "`activation(x @ y + bias)`; `gelu` is the one with `tanh`.", gemm_epilogue);
  ops.add("fused_dropout_add",
          R"(x, y, seed_tensor?; p: float = 0.5, is_test: bool = false, )"
          R"(mode: string = "upscale_in_train", seed: int = 0, fix_seed: bool = false )"
          "-> out, seed_offset",
          "`dropout(x) + y`.",
          [](Op op) { return dropped(op, op.operand(0), "p", "mode") + op.operand(1); });
  ops.add("fused_softmax_mask", "x, mask", "`softmax(x + mask)` on the last axis.",
          [](Op op) { return softmax(plus(op.operand(0), op.operand(1))); });
  ops.add("fused_softmax_mask_upper_triangle", "x", "Softmax of each row up to the diagonal.",
          [](Op op) {
            const Value x = op.operand(0);
            return softmax(x + causal_mask(dim(x, -2), dim(x, -1), x.dtype()));
          });
  ops.add("flash_attn",
          "q, k, v, fixed_seed_offset?, attn_mask?; dropout: float = 0, causal: bool = false, "
          R"(return_softmax: bool = false, is_test: bool = false, rng_name: string = "" )"
          "-> out, softmax, softmax_lse, seed_offset",
          "Attention on `[batch, length, heads, depth]`. If causal, the last query sees all keys.",
          flash_attention);
}

}  // namespace oarlock::paddle
