// Reductions, running totals and sorting.
#include "lowering/regions.hpp"
#include "lowering/runtime_axes.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// The axes of one Reduce operator, which may be known only in a run.
class Reduction {
 public:
  explicit Reduction(Node node)
      : keeps_dims_(node.bool_attr("keepdims")), given_(node.attr_or_operand("axes", 1)) {
    const int64_t rank = rank_of(node[0]);
    if (const auto known = given_ ? known_ints(given_) : Dims()) {
      const bool means_all = known->empty() && !node.bool_attr("noop_with_empty_axes");
      fixed_ = means_all ? sequence(0, rank) : axes_in(*known, rank);
    } else {
      length_of(given_, "the axes");
    }
  }

  Value keeping_dims(Value x, std::string_view kind) const {
    if (fixed_) return reduce(x, kind, *fixed_, true);
    // An integer mean would truncate at each axis.
    if (kind == "mean") {
      const Value lengths = select(axis_mask(given_, rank_of(x)), shape_of(x), 1);
      return keeping_dims(x, "sum") / cast(reduce(lengths, "prod", {0}), x.dtype());
    }
    const Value mask = axis_mask(given_, rank_of(x));
    for (int64_t axis = 0; axis < rank_of(x); ++axis) {
      x = branch(
          gather(mask, axis), [&] { return Values{reduce(x, kind, {axis}, true)}; },
          [&] { return Values{x}; })[0];
    }
    return x;
  }

  Value drop_dims(Value x) const {
    return keeps_dims_ ? x : fixed_ ? squeeze(x, *fixed_) : squeeze_axes(x, given_);
  }

  Value operator()(Value x, std::string_view kind) const {
    if (fixed_) return reduce(x, kind, *fixed_, keeps_dims_);
    const bool accumulates = kind != "min" && kind != "max";
    return cast(drop_dims(keeping_dims(accumulates ? widened(x) : x, kind)), x.dtype());
  }

 private:
  bool keeps_dims_;
  Value given_;
  std::optional<Dims> fixed_;
};

Value as_real(Value x) { return is_float(x.dtype()) ? widened(x) : cast(x, DType::kF64); }

Value sum_of_squares(Node node) {
  const Value x = widened(node[0]);
  return cast(Reduction(node)(x * x, "sum"), node[0].dtype());
}

Value euclidean_norm(Node node) {
  const Value x = as_real(node[0]);
  return cast(apply("sqrt", Reduction(node)(x * x, "sum")), node[0].dtype());
}

Value log_sum(Node node) {
  return cast(apply("log", Reduction(node)(as_real(node[0]), "sum")), node[0].dtype());
}

Value log_sum_exp(Node node) {
  const Reduction reduction(node);
  const Value x = as_real(node[0]), highest = reduction.keeping_dims(x, "max");
  const Value shift = select(less(apply("abs", highest), kInfinity), highest, 0);
  const Value total = reduction.keeping_dims(apply("exp", x - shift), "sum");
  return cast(reduction.drop_dims(apply("log", total) + shift), node[0].dtype());
}

Value extreme_index(Node node) {
  const int64_t axis = node.axis();
  const char* kind = node.op_type() == "ArgMax" ? "max" : "min";
  const bool keep_dims = node.bool_attr("keepdims");
  if (!node.bool_attr("select_last_index")) return arg_reduce(node[0], kind, axis, keep_dims);
  return size(node[0], axis) - 1 - arg_reduce(reverse(node[0], axis), kind, axis, keep_dims);
}

Value running_total(Node node) {
  const auto along = [&](Value x, int64_t axis) {
    return emit("scan", {x},
                {{"kind", node.op_type() == "CumSum" ? "sum" : "prod"},
                 {"axis", axis},
                 {"exclusive", node.bool_attr("exclusive")},
                 {"reverse", node.bool_attr("reverse")}});
  };
  Value x = node[0];
  require(length_of(node[1], "the axis") == 1, "the axis must be one number");
  if (const auto known = known_ints(node[1])) return along(x, axis_in((*known)[0], rank_of(x)));
  const Value mask = axis_mask(node[1], rank_of(x));
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    x = branch(
        gather(mask, axis), [&] { return Values{along(x, axis)}; }, [&] { return Values{x}; })[0];
  }
  return x;
}

Value running_log_sum_exp(Node node) {
  const Value x = cast(move_axis(node[0], node.axis(), 0), DType::kF64);
  const Value nothing = broadcast(scalar(DType::kF64, -kInfinity), sizes(x, 1, rank_of(x)));
  const Turn all = loop({size(x, 0), {}, {nothing}}, [&](Value step, const Values& carried) {
    const Value next = gather(x, step);
    const Value high = maximum(carried[0], next), low = minimum(carried[0], next);
    const Value sum = high + apply("log1p", apply("exp", low - high));
    const Value total = select(less(apply("abs", high), kInfinity), sum, high);
    return Turn{{total}, {total}};
  });
  return cast(move_axis(reshape(all.emitted[0], shape_of(x)), 0, node.axis()), node[0].dtype());
}

Values top_k(Node node) {
  const Value k = node.attr("k") ? ints({node.int_attr("k")}) : shape({node[1]});
  const Op op = emit_op("top_k", {node[0], k},
                        {{"axis", node.axis()}, {"largest", node.bool_attr("largest")}});
  return {op.result(0), op.result(1)};
}

}  // namespace

void add_reductions(Operators& ops) {
  constexpr const char* kReduce =
      "data, axes?; axes?: ints, keepdims: int = 1, noop_with_empty_axes: int = 0";
  ops.add("ReduceSum", kReduce, [](Node node) { return Reduction(node)(node[0], "sum"); });
  ops.add("ReduceMean", kReduce, [](Node node) { return Reduction(node)(node[0], "mean"); });
  ops.add("ReduceProd", kReduce, [](Node node) { return Reduction(node)(node[0], "prod"); });
  ops.add("ReduceMin", kReduce, [](Node node) { return Reduction(node)(node[0], "min"); });
  ops.add("ReduceMax", kReduce, [](Node node) { return Reduction(node)(node[0], "max"); });
  ops.add("ReduceL1", kReduce,
          [](Node node) { return Reduction(node)(apply("abs", node[0]), "sum"); });
  ops.add("ReduceL2", kReduce, euclidean_norm);
  ops.add("ReduceSumSquare", kReduce, sum_of_squares);
  ops.add("ReduceLogSum", kReduce, log_sum);
  ops.add("ReduceLogSumExp", kReduce, log_sum_exp);
  for (const char* name : {"ArgMax", "ArgMin"}) {
    ops.add(name, "data; axis: int = 0, keepdims: int = 1, select_last_index: int = 0",
            extreme_index);
  }
  for (const char* name : {"CumSum", "CumProd"}) {
    ops.add(name, "x, axis; exclusive: int = 0, reverse: int = 0", running_total);
  }
  ops.add("LogCumSumExp", "X; axis: int = 0", running_log_sum_exp);
  ops.add("TopK", "X, K?; axis: int = -1, k?: int, largest: int = 1, sorted?: int", top_k);
}

}  // namespace oarlock::onnx
