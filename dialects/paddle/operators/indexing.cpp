// Reading and writing at positions that a tensor gives.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// Paddle takes [N, 1] for [N].
Value index_vector(Value index) { return rank_of(index) == 2 ? squeeze(index, {1}) : index; }

// The length of the last axis of `index` decides a rank, so it has to be static.
Value with_depth(Value index, int64_t depth) {
  return index.dim(-1) == kUnknownDim && depth >= 0 ? split_axis(index, -1, {depth}) : index;
}

Value gather_nd(Op op) {
  const Value x = op.operand(0), index = op.operand(1);
  const Type declared = declared_type(op);
  const int64_t depth =
      declared ? rank_of(x) + rank_of(index) - 1 - static_cast<int64_t>(declared.rank()) : -1;
  return emit("gather_nd", {x, with_depth(index, depth)});
}

Value scatter_nd_add(Op op) {
  const Value x = op.operand(0), index = op.operand(1), updates = op.operand(2);
  const int64_t depth = rank_of(x) + rank_of(index) - 1 - rank_of(updates);
  return emit("scatter_nd", {x, with_depth(index, depth), updates}, {{"reduce", "add"}});
}

Value embed(Value ids, Value table, int64_t padding) {
  const Value rows = gather(table, ids, 0);
  return padding == -1 ? rows : select(unsqueeze(equals(ids, padding), {-1}), 0, rows);
}

Value scatter(Op op) {
  Value x = op.operand(0), updates = op.operand(2);
  const Value rows = flatten(index_vector(op.operand(1)));
  if (op.operand(1).rank() > 0) updates = slice(updates, 0, 0, dim(rows, 0));
  if (op.bool_attr("overwrite")) return scatter_rows(x, rows, updates, "none");
  x = scatter_rows(x, rows, Term(0).as(x.dtype()), "none");
  return scatter_rows(x, rows, updates, "add");
}

Value put_along_axis(Op op) {
  Value x = op.operand(0), values = op.operand(2);
  const Value indices = op.operand(1);
  const int64_t axis = resolve_axis(op.int_attr("axis"), rank_of(x));
  for (int64_t i = 0; i < rank_of(indices) && values.rank() == indices.rank(); ++i) {
    values = slice(values, i, 0, dim(indices, i));
  }
  const auto put = [&](Value target, const Term& updates, std::string_view reduce) {
    const Value spread = broadcast_like(updates.as(x.dtype()), indices);
    return emit("scatter_elements", {target, indices, spread},
                {{"axis", axis}, {"reduce", reduce}});
  };

  const std::string_view kind = op.string_attr("reduce");
  if (kind == "assign") return put(x, values, "none");
  const bool multiplies = kind.starts_with("mul"), extreme = kind == "amin" || kind == "amax";
  const bool with_self = op.bool_attr("include_self");
  if (!with_self) x = put(x, extreme ? Term(values) : Term(multiplies ? 1 : 0), "none");
  const Value y = put(x, values, multiplies ? "mul" : extreme ? kind.substr(1) : "add");
  if (kind != "mean") return y;
  const Value count = put(filled(x.dtype(), dims(x), with_self ? 1 : 0), 1, "add");
  return y / maximum(count, 1);
}

Value index_add(Op op) {
  const int64_t axis = op.int_attr("axis");
  const Value y = scatter_rows(move_axis(op.operand(0), axis, 0), op.operand(1),
                               move_axis(op.operand(2), axis, 0), "add");
  return move_axis(y, 0, axis);
}

Value index_put(Op op) {
  const Value x = op.operand(0);
  Values columns;
  for (const Value index : elements(op.operand(1))) {
    if (index.dtype() != DType::kBool) {
      columns.push_back(cast(index, DType::kI64));
      continue;
    }
    const Value found = apply("nonzero", index);
    for (int64_t axis = 0; axis < rank_of(index); ++axis) columns.push_back(pick(found, 1, axis));
  }
  Value model = Term(0).as(DType::kBool);
  for (const Value column : columns) model = broadcast_like(model, column);
  for (Value& column : columns) column = broadcast_like(column, model);

  const Sizes shape = joined(dims(model), dims(x, std::ssize(columns)));
  Value values = cast(op.operand(2), x.dtype());
  values = squeeze(values, axis_range(0, rank_of(values) - std::ssize(shape)));
  return emit("scatter_nd", {x, stack(columns, -1), broadcast(values, shape)},
              {{"reduce", op.bool_attr("accumulate") ? "add" : "none"}});
}

Value masked_select(Op op) {
  const Value x = op.operand(0), mask = op.operand(1);
  return gather(flatten(broadcast_like(x, mask)),
                nonzero_positions(flatten(broadcast_like(mask, x))), 0);
}

Value multiplex(Op op) {
  const Value rows = cast(flatten(op.operand(1)), DType::kI64);
  return emit("gather_nd",
              {stack(elements(op.operand(0)), 0), stack({rows, positions(rows, 0)}, 1)});
}

Value bincount(Op op) {
  const Value x = op.operand(0);
  Value weights = op.operand(1) ? op.operand(1) : Term(1).as(DType::kI64);
  if (op.operand(1) && weights.dtype() != DType::kF32) weights = cast(weights, DType::kF64);
  const Size bins =
      larger(Size(reduce_all(pad_axis(x, 0, 0, 1, -1), "max")) + 1, Size(op.operand(2)));
  return scatter_rows(filled(weights.dtype(), {bins}, 0), x, weights, "add");
}

Value histogram(Op op) {
  const Value x = as_float(flatten(op.operand(0)));
  const int64_t bins = positive_attr(op, "bins");
  const bool has_range = op.float_attr("min") != op.float_attr("max");
  Value low = has_range ? Term(op.float_attr("min")).as(x.dtype()) : reduce_all(x, "min");
  Value high = has_range ? Term(op.float_attr("max")).as(x.dtype()) : reduce_all(x, "max");
  const Value widening = cast(equals(low, high), x.dtype());
  low = low - widening;
  high = high + widening;
  const Value bin = minimum(cast((x - low) * bins / (high - low), DType::kI64), bins - 1);
  const Value at = select(less_equal(low, x) & less_equal(x, high), bin, bins);
  const Value weights =
      op.operand(1) ? cast(flatten(op.operand(1)), DType::kF32) : Term(1).as(DType::kI64);
  const Value counts = slice(
      scatter_rows(filled(weights.dtype(), {Size(bins) + 1}, 0), at, weights, "add"), 0, 0, -1);
  if (!op.bool_attr("density")) return counts;
  return as_float(counts) / reduce_all(counts, "sum") / cast((high - low) / bins, DType::kF32);
}

Value segment_pool(Op op) {
  const Value x = op.operand(0), ids = op.operand(1);
  const std::string_view kind = op.string_attr("pooltype");
  const Size count = Size(pick(ids, 0, -1)) + 1;
  const Value zeros = filled(x.dtype(), joined({count}, dims(x, 1)), 0);
  if (kind == "MAX" || kind == "MIN") {
    return scatter_rows(scatter_rows(zeros, ids, x, "none"), ids, x, kind == "MAX" ? "max" : "min");
  }
  const Value sums = scatter_rows(zeros, ids, x, "add");
  if (kind == "SUM") return sums;
  return sums / maximum(scatter_rows(zeros, ids, Term(1).as(x.dtype()), "add"), 1);
}

Value shard_index(Op op) {
  const Value x = op.operand(0);
  const Size shards = positive_attr(op, "nshards");
  const Size size = (shards + op.int_attr("index_num") - 1) / shards;
  return select(equals(x / size, op.int_attr("shard_id")), binary("mod", x, size),
                op.int_attr("ignore_value"));
}

void add_reads(Operators& ops) {
  ops.add("gather", "x, index, axis", "Takes positions of an axis.", [](Op op) {
    return gather(op.operand(0), index_vector(op.operand(1)), fixed_int(op.operand(2), "axis"));
  });
  ops.add("index_select", "x, index; axis: int = 0", "Takes positions of an axis.",
          [](Op op) { return gather(op.operand(0), flatten(op.operand(1)), op.int_attr("axis")); });
  ops.add("gather_nd", "x, index", "The last axis of `index` addresses the first axes of `x`.",
          gather_nd);
  ops.add("index_sample", "x, index", "Takes columns, separately in each row.",
          [](Op op) { return gather_elements(op.operand(0), op.operand(1), 1); });
  ops.add("take_along_axis", "arr, indices; axis: int", "As in NumPy, without broadcasting.",
          [](Op op) { return gather_elements(op.operand(0), op.operand(1), op.int_attr("axis")); });
  const auto embedding = [](Op op) {
    return embed(op.operand(0), op.operand(1), op.int_attr("padding_idx"));
  };
  ops.add("embedding", "x, weight; padding_idx: int = -1, sparse: bool = false",
          "Rows of a table; zeros for `padding_idx`.", embedding);
  ops.add("embedding_with_scaled_gradient", "x, weight; padding_idx: int = -1",
          "`embedding`, in inference.", embedding);
  ops.add("masked_select", "x, mask", "The elements where the mask holds.", masked_select);
  ops.add("nonzero", "condition", "The positions of elements that are not zero.",
          [](Op op) { return apply("nonzero", op.operand(0)); });
  ops.add("multiplex", "inputs, index", "Each row from the tensor that its index names.",
          multiplex);
}

}  // namespace

void add_indexing(Operators& ops) {
  add_reads(ops);
  ops.add("scatter", "x, index, updates; overwrite: bool = true",
          "Replaces rows by their last update, or by the sum of their updates.", scatter);
  ops.add("scatter_nd_add", "x, index, updates", "Adds at the positions of `gather_nd`.",
          scatter_nd_add);
  ops.add("put_along_axis",
          "arr, indices, values; axis: int, reduce: assign|add|mul|multiply|mean|amin|amax = "
          "\"assign\", include_self: bool = true",
          "Writes at the positions of `take_along_axis`.", put_along_axis);
  ops.add("index_add", "x, index, add_value; axis: int = 0", "Adds at positions of an axis.",
          index_add);
  ops.add("index_put", "x, indices, value; accumulate: bool = false",
          "`x[indices] = value`, with integer or bool indices.", index_put);
  ops.add("histogram",
          "input, weight?; bins: int = 100, min: float = 0, max: float = 0, density: bool = false",
          "Counts in equal bins.", histogram);
  ops.add("segment_pool",
          R"(x, segment_ids; pooltype: SUM|MEAN|MAX|MIN = "SUM" -> out, summed_ids)",
          "Reduces the rows that share a sorted id.", segment_pool);
  ops.add("bincount", "x, weights?, minlength", "Counts each integer.", bincount);
  ops.add("shard_index",
          "input; index_num: int, nshards: int, shard_id: int, ignore_value: int = -1",
          "Indices relative to one shard.", shard_index);
}

}  // namespace oarlock::paddle
