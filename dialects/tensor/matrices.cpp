// Matrix products and the layers made of them.
#include "checks.hpp"
#include "emitter.hpp"
#include "gradients/rules.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

Ints batch_dims(Tensor matrices) {
  return matrices.dims().first(matrices.rank() < 2 ? 0 : matrices.rank() - 2);
}

void matmul_rule(ShapeQuery& q) {
  const Tensor a = operand(q, 0, "a", Accepts::kNumbers);
  const Tensor b = operand_like(q, 1, "b", a);
  check_rank(a, "a", 2);
  check_rank(b, "b", 2);
  const bool transpose_a = q.op().bool_attr("transpose_a");
  const bool transpose_b = q.op().bool_attr("transpose_b");
  const int64_t columns = a.dim(transpose_a ? -2 : -1);
  const int64_t rows = b.dim(transpose_b ? -1 : -2);
  require(may_equal(columns, rows), "cannot multiply ", a, " by ", b, ": ", columns,
          " columns meet ", rows, " rows");
  Dims dims = broadcast_dims(batch_dims(a), batch_dims(b));
  dims.push_back(a.dim(transpose_a ? -1 : -2));
  dims.push_back(b.dim(transpose_b ? -2 : -1));
  q.set_result(a.dtype(), dims);
}

void attention_rule(ShapeQuery& q) {
  const Tensor query = operand(q, 0, "q", Accepts::kFloats);
  const Tensor key = operand_like(q, 1, "k", query);
  const Tensor value = operand_like(q, 2, "v", query);
  check_rank(query, "q", 2);
  check_rank(key, "k", 2);
  check_rank(value, "v", 2);
  require(may_equal(query.dim(-1), key.dim(-1)), "q is ", query, " and k is ", key,
          ": their depths differ");
  require(may_equal(key.dim(-2), value.dim(-2)), "k is ", key, " and v is ", value,
          ": their lengths differ");
  Dims dims = broadcast_dims(broadcast_dims(batch_dims(query), batch_dims(key)), batch_dims(value));
  if (const Tensor mask = operand_like(q, 3, "the mask", query)) {
    const Dims scores{query.dim(-2), key.dim(-2)};
    require(may_stretch(mask.dims().subspan(batch_dims(mask).size()), scores), "the mask ", mask,
            " does not broadcast to scores of ", AsShape{scores});
    dims = broadcast_dims(dims, batch_dims(mask));
  }
  dims.push_back(query.dim(-2));
  dims.push_back(value.dim(-1));
  q.set_result(query.dtype(), dims);
}

Value attention_steps(Emitter& emit, Value query) {
  const Value products = emit("matmul", {query, emit.operand(1)}, {{"transpose_b", true}});
  Value scores = emit("mul", {products, emit.number(emit.op().float_attr("scale"))});
  if (const Value mask = emit.operand(3)) scores = emit("add", {scores, mask});
  return emit("matmul",
              {emit("softmax", {scores}, {{"axis", scores.rank() - 1}}), emit.operand(2)});
}

void rnn_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kFloats);
  const Tensor w_hidden = operand(q, 2, "w_hidden");
  check_rank(x, "x", 3, 3);
  check_rank(w_hidden, "w_hidden", 2, 2);
  const std::string_view cell = q.op().string_attr("cell");
  const int64_t batch = x.dim(1);
  const int64_t hidden = w_hidden.dim(1);
  const int64_t rows = mul_dims(hidden, cell == "lstm" ? 4 : cell == "gru" ? 3 : 1);
  check_operand(q, 2, "w_hidden", x, {rows, hidden});
  check_operand(q, 1, "w_input", x, {rows, x.dim(2)});
  check_operand(q, 3, "b_input", x, {rows});
  check_operand(q, 4, "b_hidden", x, {rows});
  check_operand(q, 5, "h0", x, {batch, hidden});
  check_operand(q, 6, "c0", x, {batch, hidden});
  if (q.operand(7)) check_dims(operand(q, 7, "lengths", Accepts::kIndices), "lengths", {batch});
  q.set_result(0, x.dtype(), {x.dim(0), batch, hidden});
  q.set_result(1, x.dtype(), {batch, hidden});
  q.set_result(2, x.dtype(), {batch, hidden});
}

}  // namespace

void add_matrices(Registrar& registrar) {
  registrar.add_op({.name = "tensor.matmul",
                    .signature = "a, b; transpose_a: bool = false, transpose_b: bool = false",
                    .doc = "The matrix product over the last two axes. The others broadcast.",
                    .shape_rule = matmul_rule,
                    .gradient = rule(matmul_gradient),
                    .samples = R"(
f32[7,37], f32[37,19]
f32[2,5,16], f32[33,16] {transpose_b = true}
f32[2,1,6,5], f32[3,6,4] {transpose_a = true}
f32[6,5], f32[2,4,6] {transpose_a = true, transpose_b = true}
f32[1,1], f32[1,1]
f32[3,0], f32[0,4]
f32[0,3], f32[3,4]
i64[3,20], i64[20,2])"});
  registrar.add_op({.name = "tensor.attention",
                    .signature = "q, k, v, mask?; scale: float",
                    .doc = "softmax(scale * q k' + mask) v, on [..., length, depth].",
                    .shape_rule = attention_rule,
                    .lower = decompose(attention_steps),
                    .samples = R"(
f32[2,3,7,15], f32[2,3,19,15], f32[2,3,19,15] {scale = 0.25}
f32[2,3,5,8], f32[2,1,6,8], f32[2,1,6,4], f32[2,1,1,6] {scale = 0.5}
f32[2,4], f32[2,4], f32[2,3], f32[2,2] = [0, -inf, 0, 0] {scale = 1.0}
f32[3,4], f32[5,4], f32[5,2], f32[2,3,1] {scale = 1.0}
f32[3,4], f32[5,4], f32[5,2], f32[5] {scale = -1.0}
f32[3,4], f32[0,4], f32[0,2] {scale = 1.0}
f32[0,4], f32[5,4], f32[5,2] {scale = 1.0})"});
  registrar.add_op({.name = "tensor.rnn",
                    .signature = "x, w_input, w_hidden, b_input?, b_hidden?, h0?, c0?, lengths?; "
                                 "cell: lstm|gru|tanh|relu, reverse: bool = false -> y, h, c",
                    .doc = "One recurrent layer in one direction, on [time, batch, features].",
                    .shape_rule = rnn_rule,
                    .gradient = rule(rnn_gradient),
                    .samples = R"(
f32[5,2,19], f32[12,19] in (-0.5, 0.5), f32[12,3], f32[12], f32[12], f32[2,3], f32[2,3] {cell = "lstm"}
f32[4,3,2], f32[8,2], f32[8,2], none, none, none, none, i64[3] = [4, 0, 2] {cell = "lstm", reverse = true}
f32[4,2,3], f32[15,3], f32[15,5], f32[15], f32[15], f32[2,5], none, i32[2] = [1, 4] {cell = "gru"}
f32[3,1,4], f32[2,4], f32[2,2], f32[2] {cell = "tanh", reverse = true}
f32[3,2,4], f32[2,4], f32[2,2] in (-0.5, 0.5), none, f32[2] {cell = "relu"}
f32[0,2,4], f32[8,4], f32[8,2], none, none, f32[2,2], f32[2,2] {cell = "lstm"})"});
}

}  // namespace oarlock::tensor
