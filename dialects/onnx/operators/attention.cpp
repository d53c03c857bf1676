// Attention, and what goes with it.
#include <cmath>
#include "lowering/formulas.hpp"
#include "lowering/regions.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// From [batch, length, heads * depth] to [batch, length, heads, depth].
Value split_heads(Value x, int64_t heads) {
  require(x.rank() == 3 && heads > 0, "cannot split ", x.type(), " into ", heads, " heads");
  return reshape(x, shape({sizes(x, 0, 2), heads, size(x, 2) / heads}));
}

Value merge_heads(Value x) { return reshape(x, shape({sizes(x, 0, 2), size_product(x, 2, 4)})); }

// Neighbouring heads of the result share one of x.
Value repeat_heads(Value x, int64_t axis, int64_t heads) {
  const int64_t own = fixed_dim(x, axis, "the number of heads");
  require(own > 0 && heads % own == 0, heads, " heads cannot share ", own);
  return own == heads ? x : gather(x, iota(heads) / (heads / own), axis);
}

// What is added to the scores, or null.
Value score_bias(Node node, Value q, Value k) {
  const DType dtype = q.dtype();
  const Value never = scalar(dtype, -kInfinity), key = iota(size(k, 2));
  Value bias = node[3];
  if (bias) {
    bias = bias.dtype() == DType::kBool ? select(bias, 0, never) : cast(bias, dtype);
    if (node.opset() >= 24) bias = pad_axis(bias, -1, 0, size(k, 2) - size(bias, -1), never);
  }
  const auto allow = [&](Value allowed) { bias = select(allowed, bias ? Term(bias) : 0, never); };

  const Value valid_keys = node[6] ? with_trailing_axes(node[6], 3) : Value();
  const Term offset = node[4] ? size(node[4], 2) : node[6] ? valid_keys - size(q, 2) : Term(0);
  const Value distance = unsqueeze(iota(size(q, 2)), {1}) + offset - key;
  const int64_t left = node.int_attr("left_window_size"),
                right = node.int_attr("right_window_size");
  require(left >= -1 && right >= -1, "a window's size cannot be below -1");
  if (node.bool_attr("is_causal")) allow(less_equal(0, distance));
  if (left >= 0) allow(less_equal(distance, left));
  if (right >= 0) allow(less_equal(-right, distance));
  if (valid_keys) allow(less(key, valid_keys));
  return bias;
}

Values attention(Node node) {
  const bool is_packed = node[0].rank() == 3;
  const auto heads_first = [&](size_t index, const char* count) {
    require(node[index].rank() == (is_packed ? 3 : 4), "Q, K and V must all have rank 3 or 4");
    return is_packed ? move_axis(split_heads(node[index], node.int_attr(count)), 2, 1)
                     : node[index];
  };
  require(!node[4] == !node[5], "past_key and past_value go together");
  const Value q = heads_first(0, "q_num_heads");
  Value keys = heads_first(1, "kv_num_heads"), values = heads_first(2, "kv_num_heads");
  if (node[4]) {
    keys = concat({node[4], keys}, 2);
    values = concat({node[5], values}, 2);
  }
  const int64_t heads = fixed_dim(q, 1, "the number of heads");
  const DType dtype = q.dtype();
  const Value k = repeat_heads(keys, 1, heads), v = cast(repeat_heads(values, 1, heads), dtype);
  const double scale = node.attr("scale") ? node.float_attr("scale")
                                          : 1 / std::sqrt(fixed_dim(q, 3, "the size of a head"));
  const double cap = node.float_attr("softcap");
  const Value bias = score_bias(node, q, k);
  const auto without_blind_rows = [&](Value x) {
    if (!bias) return x;
    return select(equals(reduce(bias, "max", {rank_of(bias) - 1}, true), -kInfinity), 0, x);
  };

  Value y, shown;
  const DType precision =
      node.attr("softmax_precision") ? node.dtype_attr("softmax_precision") : dtype;
  if (dtype == DType::kF32 && precision == dtype && cap <= 0 && node.output_count() < 4) {
    const Value mask = bias && bias.rank() == 1 ? unsqueeze(bias, {0}) : bias;
    y = without_blind_rows(emit("attention", {q, k, v, mask}, {{"scale", scale}}));
  } else {
    const double half = std::sqrt(std::abs(scale));
    const Value scores = matmul(q * std::copysign(half, scale), k * half, false, true);
    const Value capped = cap > 0 ? apply("tanh", scores / cap) * cap : scores;
    const Value biased = bias ? capped + bias : capped;
    const Value weights = without_blind_rows(cast(softmax(cast(biased, precision), 3), dtype));
    const int64_t mode = node.int_attr("qk_matmul_output_mode");
    require(mode >= 0 && mode <= 3, "qk_matmul_output_mode cannot be ", mode);
    shown = Values{scores, capped, biased, weights}[mode];
    y = matmul(weights, v);
  }
  return {is_packed ? merge_heads(move_axis(y, 1, 2)) : y, keys, values, shown};
}

Values linear_attention(Node node) {
  const auto heads_of = [&](size_t index, int64_t count) {
    return split_heads(cast(node[index], DType::kF32), count);
  };
  const int64_t key_heads = node.int_attr("kv_num_heads"),
                query_heads = node.int_attr("q_num_heads");
  const int64_t state_heads =
      node.bool_attr("v_num_heads") ? node.int_attr("v_num_heads") : key_heads;
  const int64_t output_heads = std::max(query_heads, state_heads);
  const Value q = repeat_heads(heads_of(0, query_heads), 2, output_heads);
  const Value k = repeat_heads(heads_of(1, key_heads), 2, state_heads),
              v = heads_of(2, state_heads);
  const std::string_view rule = node.string_attr("update_rule");
  require(rule.starts_with("gated") == static_cast<bool>(node[4]) &&
              rule.ends_with("delta") == static_cast<bool>(node[5]),
          "the operands decay and beta do not fit the rule '", rule, "'");
  const Value decay = node[4] ? apply("exp", heads_of(4, state_heads)) : Value();
  const Value rate = node[5] ? with_trailing_axes(cast(node[5], DType::kF32), 2) : Value();
  const Value state_dims = shape({state_heads, size(k, 3), size(v, 3)});
  const Value initial =
      node[3] ? cast(node[3], DType::kF32) : zeros(DType::kF32, shape({size(q, 0), state_dims}));
  const bool keeps_states = node.output_count() > 2;

  const Turn all = loop({size(q, 1), {}, {initial}}, [&](Value step, const Values& carried) {
    const auto row = [&](Value x) { return unsqueeze(gather(x, step, 1), {2}); };
    Value state = decay ? carried[0] * unsqueeze(gather(decay, step, 1), {3}) : carried[0];
    Value update = row(v);
    if (rate) update = gather(rate, step, 1) * (update - matmul(row(k), state));
    state = state + matmul(row(k), update, true);
    Turn turn{{state}, {matmul(row(q), repeat_heads(state, 1, output_heads))}};
    if (keeps_states) turn.emitted.push_back(state);
    return turn;
  });
  const auto batch_first = [&](Value x, Value rest) {
    return reshape(move_axis(x, 0, 1), shape({sizes(q, 0, 2), rest}));
  };
  const Term scale = node.float_attr("scale") != 0
                         ? Term(node.float_attr("scale"))
                         : Term(1 / apply("sqrt", cast(size(k, 3), DType::kF32)));
  const Value y = batch_first(all.emitted[0], size(v, 3) * output_heads) * scale;
  const DType state_dtype = node[node[3] ? 3 : 0].dtype();
  return {cast(y, node[0].dtype()), cast(all.carried[0], state_dtype),
          keeps_states ? cast(batch_first(all.emitted[1], state_dims), state_dtype) : Value()};
}

Value rotary_embedding(Node node) {
  const bool is_packed = node[0].rank() == 3;
  const Value x = is_packed ? split_heads(node[0], node.int_attr("num_heads")) : node[0];
  require(x.rank() == 4, "X must have rank 3 or 4");
  const auto table = [&](size_t index) {
    return unsqueeze(node[3] ? gather(node[index], node[3]) : node[index], {is_packed ? 2 : 1});
  };
  const Value cosine = table(1), sine = table(2);
  const int64_t given = node.int_attr("rotary_embedding_dim");
  const Value width = given > 0 ? Term(given).value(DType::kI64) : size(x, 3);
  const bool interleaved = node.bool_attr("interleaved");
  const Value real = interleaved ? slice(x, 3, 0, width, 2) : slice(x, 3, 0, width / 2);
  const Value imaginary = interleaved ? slice(x, 3, 1, width, 2) : slice(x, 3, width / 2, width);
  const int64_t pair_axis = interleaved ? 4 : 3;
  const Value pairs = concat({unsqueeze(real * cosine - imaginary * sine, {pair_axis}),
                              unsqueeze(real * sine + imaginary * cosine, {pair_axis})},
                             pair_axis);
  Value y = reshape(pairs, shape({sizes(x, 0, 3), width}));
  if (given > 0) y = concat({y, slice(x, 3, width, INT64_MAX)}, 3);
  return is_packed ? merge_heads(y) : y;
}

}  // namespace

void add_attention(Operators& ops) {
  ops.add("Attention",
          "Q, K, V, attn_mask?, past_key?, past_value?, nonpad_kv_seqlen?; is_causal: int = 0, "
          "kv_num_heads?: int, q_num_heads?: int, qk_matmul_output_mode: int = 0, scale?: float, "
          "softcap: float = 0, softmax_precision?: int, left_window_size: int = -1, "
          "right_window_size: int = -1",
          attention);
  ops.add("LinearAttention",
          "query, key, value, past_state?, decay?, beta?; chunk_size?: int, kv_num_heads: int, "
          "q_num_heads: int, v_num_heads: int = 0, scale: float = 0, "
          "update_rule: linear|gated|delta|gated_delta = gated_delta",
          linear_attention);
  ops.add("RotaryEmbedding",
          "X, cos_cache, sin_cache, position_ids?; interleaved: int = 0, num_heads?: int, "
          "rotary_embedding_dim: int = 0",
          rotary_embedding);
}

}  // namespace oarlock::onnx
