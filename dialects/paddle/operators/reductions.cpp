// Reductions, norms and running totals.

#include <cmath>

#include "lowering/loop.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

struct Reduction {
  // The axes are the second operand or the attribute `axis`. None means all.
  explicit Reduction(Op op)
      : x(op.operand(0)), keeps(op.bool_attr(op.attr("keep_dim") ? "keep_dim" : "keepdim")) {
    const Dims given =
        op.attr("axis") ? Dims(op.ints_attr("axis")) : fixed_ints(op.operand(1), "axis");
    const bool all = given.empty() || (op.attr("reduce_all") && op.bool_attr("reduce_all"));
    axes = all || x.rank() == 0 ? axis_range(0, rank_of(x)) : resolve_axes(given, rank_of(x));
  }

  Value of(Value value, std::string_view kind) const { return reduce(value, kind, axes, keeps); }

  Value x;
  bool keeps;
  Dims axes;
};

// Short integers are summed in int64.
DType sum_dtype(Op op) {
  const DType dtype = op.operand(0).dtype();
  return dtype_attr(op, is_float(dtype) ? dtype : DType::kI64);
}

Value log_sum_exp(Op op) {
  const Reduction over(op);
  const Value peak = reduce(over.x, "max", over.axes, true);
  const Value shift = select(less(apply("abs", peak), HUGE_VAL), peak, 0);
  return apply("log", over.of(apply("exp", over.x - shift), "sum")) +
         (over.keeps ? shift : squeeze(shift, over.axes));
}

Value variance(Op op) {
  const Reduction over(op);
  Size count = 1;
  for (const int64_t axis : over.axes) count = count * dim(over.x, axis);
  const Value centred = over.x - reduce(over.x, "mean", over.axes, true);
  const Value freedom = Term(count).as(over.x.dtype()) - op.float_attr("correction");
  return over.of(centred * centred, "sum") / maximum(freedom, 0);
}

Value norm(Value x, double order, const Dims& axes, bool keep_dims) {
  const auto total = [&](Value value) { return reduce(value, "sum", axes, keep_dims); };
  // A sum of zero goes round the root, whose slope there is infinite.
  const auto root = [&](Value sum) {
    const Value is_zero = equals(sum, 0), safe = select(is_zero, 1, sum);
    return select(is_zero, order > 0 ? 0 : HUGE_VAL,
                  order == 2 ? apply("sqrt", safe) : power(safe, 1 / order));
  };
  if (order == 2) return root(total(x * x));
  if (order == 0) return total(cast(cast(x, DType::kBool), x.dtype()));
  const Value size = apply("abs", x);
  if (std::isinf(order)) return reduce(size, order > 0 ? "max" : "min", axes, keep_dims);
  return order == 1 ? total(size) : root(total(power(size, order)));
}

Value whole_norm(Value x, double order) { return norm(x, order, axis_range(0, rank_of(x)), false); }

Value p_norm(Op op) {
  const Value x = op.operand(0);
  const bool all = op.bool_attr("asvector") || rank_of(x) == 0;
  return norm(x, op.float_attr("porder"),
              all ? axis_range(0, rank_of(x)) : Dims{op.int_attr("axis")}, op.bool_attr("keepdim"));
}

Value renorm(Op op) {
  const Value x = op.operand(0);
  Dims others = axis_range(0, rank_of(x));
  others.erase(resolve_axis(op.int_attr("axis"), x.rank()));
  return x * minimum(op.float_attr("max_norm") / norm(x, op.float_attr("p"), others, true), 1);
}

Value arg_extreme(Op op, std::string_view kind) {
  const Value x = op.operand(0);
  const bool keeps = op.bool_attr("keepdims");
  const Value index = op.bool_attr("flatten") || rank_of(x) == 0
                          ? raise_rank(arg_reduce(flatten(x), kind, 0), keeps ? rank_of(x) : 0)
                          : arg_reduce(x, kind, fixed_int(op.operand(1), "axis"), keeps);
  return cast(index, dtype_attr(op, DType::kI64));
}

Value scan(Op op, Value x, std::string_view kind, int64_t axis) {
  const Value raised = raise_rank(x, 1);
  const Value y = emit("scan", {raised},
                       {{"kind", kind},
                        {"axis", resolve_axis(axis, raised.rank())},
                        {"exclusive", op.attr("exclusive")},
                        {"reverse", op.attr("reverse")}});
  return x.rank() == 0 ? squeeze(y, {0}) : y;
}

Value cumsum(Op op) {
  const Value x = op.operand(0);
  if (op.bool_attr("flatten")) return scan(op, flatten(x), "sum", 0);
  return scan(op, x, "sum", fixed_int(op.operand(1), "axis"));
}

// A running total in logarithmic steps: each position merges with one twice as far back as before.
Values scan_by_doubling(const Values& xs, int64_t axis,
                        const std::function<Values(const Values&, const Values&)>& merge) {
  const Value position = iota(dim(xs[0], axis));
  const Value length = Term(larger(dim(xs[0], axis), 1)).as(DType::kF64);
  const Size rounds = Size(apply("log", length) / std::log(2.0)) + 1;
  return repeat(rounds, xs, [&](Value round, const Values& state) {
    const Value back = position - power(2, round);
    Values earlier;
    for (const Value x : state) earlier.push_back(gather(x, maximum(back, 0), axis));
    Values next = merge(earlier, state);
    const Value is_done = along_axis(less(back, 0), axis, rank_of(xs[0]));
    for (size_t i = 0; i < next.size(); ++i) next[i] = select(is_done, state[i], next[i]);
    return next;
  });
}

Results running_extreme(Op op, bool largest) {
  const Value x = op.operand(0);
  const int64_t axis = op.int_attr("axis");
  const Value index = cast(broadcast_like(positions(x, axis), x), dtype_attr(op, DType::kI64));
  return scan_by_doubling({x, index}, axis, [&](const Values& a, const Values& b) {
    const Value later = (largest ? less_equal(a[0], b[0]) : less_equal(b[0], a[0])) | is_nan(b[0]);
    return Values{select(later, b[0], a[0]), select(later, b[1], a[1])};
  });
}

Value log_cumsum_exp(Op op) {
  if (op.bool_attr("exclusive") || op.bool_attr("reverse")) {
    unsupported("exclusive and reverse are not supported");
  }
  const bool flat = op.bool_attr("flatten");
  const auto merge = [](const Values& a, const Values& b) {
    const Value gap = select(equals(a[0], b[0]), 0, apply("abs", a[0] - b[0]));
    return Values{maximum(a[0], b[0]) + apply("log1p", apply("exp", -gap))};
  };
  return scan_by_doubling({flat ? flatten(op.operand(0)) : op.operand(0)},
                          flat ? 0 : op.int_attr("axis"), merge)[0];
}

void add_plain(Operators& ops) {
  constexpr std::string_view kOperand = "x, axis; keepdim: bool = false";
  constexpr std::string_view kAttribute = "x; axis: ints = [], keepdim: bool = false";
  constexpr std::string_view kAll = ", reduce_all: bool = false";
  const auto plain = [](const char* kind) {
    return [kind](Op op) { return Reduction(op).of(op.operand(0), kind); };
  };
  ops.add("sum", cat(kOperand, ", dtype?: string"), "The sum; int64 for integers and bools.",
          [](Op op) { return Reduction(op).of(cast(op.operand(0), sum_dtype(op)), "sum"); });
  ops.add("mean", kOperand, "The mean.", plain("mean"));
  ops.add("prod", cat(kOperand, kAll), "The product.", plain("prod"));
  ops.add("max", kOperand, "The largest.", plain("max"));
  ops.add("min", kOperand, "The smallest.", plain("min"));
  ops.add("amax", kAttribute, "The largest.", plain("max"));
  ops.add("amin", kAttribute, "The smallest.", plain("min"));
  ops.add("all", kAttribute, "Whether no element is zero.",
          [](Op op) { return Reduction(op).of(cast(op.operand(0), DType::kBool), "min"); });
  ops.add("any", kAttribute, "Whether some element is not zero.",
          [](Op op) { return Reduction(op).of(cast(op.operand(0), DType::kBool), "max"); });
  ops.add("nansum", cat(kAttribute, ", dtype?: string"), "The sum, ignoring NaN.", [](Op op) {
    const Value x = op.operand(0);
    return Reduction(op).of(cast(select(is_nan(x), 0, x), sum_dtype(op)), "sum");
  });
  ops.add("mean_all", "x", "The mean of all.",
          [](Op op) { return reduce_all(op.operand(0), "mean"); });
  ops.add("logsumexp", cat(kAttribute, kAll), "`log(sum(exp(x)))`.", log_sum_exp);
  const std::string spread = cat(kAttribute, ", unbiased: bool = true, correction: float = 1");
  ops.add("var", spread, "The variance.", variance);
  ops.add("std", spread, "The standard deviation.",
          [](Op op) { return apply("sqrt", variance(op)); });
  for (const char* kind : {"max", "min"}) {
    ops.add(cat("arg", kind),
            R"(x, axis; keepdims: bool = false, flatten: bool = false, dtype: string = "int64")",
            "The first position of the extreme.", [kind](Op op) { return arg_extreme(op, kind); });
  }
}

void add_norms(Operators& ops) {
  ops.add("p_norm",
          "x; porder: float = 2, axis: int = -1, epsilon: float = 1e-12, keepdim: bool = false, "
          "asvector: bool = false",
          "A vector norm.", p_norm);
  ops.add("frobenius_norm", "x, axis; keep_dim: bool = false, reduce_all: bool = false",
          "The 2-norm over several axes.", [](Op op) {
            const Reduction over(op);
            return norm(over.x, 2, over.axes, over.keeps);
          });
  ops.add("l1_norm", "x", "The sum of magnitudes.",
          [](Op op) { return whole_norm(op.operand(0), 1); });
  ops.add("squared_l2_norm", "x", "The sum of squares, with shape [1].",
          [](Op op) { return flatten(reduce_all(op.operand(0) * op.operand(0), "sum")); });
  ops.add("dist", "x, y; p: float = 2", "The norm of `x - y`.",
          [](Op op) { return whole_norm(op.operand(0) - op.operand(1), op.float_attr("p")); });
  ops.add("norm", "x; axis: int = 1, epsilon: float = 1e-10, is_test: bool = false -> out, norm",
          "Divides by the 2-norm along an axis.", [](Op op) -> Results {
            const Value x = op.operand(0);
            const Value squares = reduce(x * x, "sum", {op.int_attr("axis")}, true);
            const Value length = apply("sqrt", squares + op.float_attr("epsilon"));
            return {x / length, length};
          });
  ops.add("renorm", "x; p: float, axis: int, max_norm: float", "Scales each slice down to a norm.",
          renorm);
  ops.add("clip_by_norm", "x; max_norm: float", "Scales down to a 2-norm.", [](Op op) {
    return op.operand(0) * minimum(op.float_attr("max_norm") / whole_norm(op.operand(0), 2), 1);
  });
}

}  // namespace

void add_reductions(Operators& ops) {
  add_plain(ops);
  add_norms(ops);
  constexpr std::string_view kOrder = ", exclusive: bool = false, reverse: bool = false";
  ops.add("cumsum", cat("x, axis; flatten: bool = false", kOrder), "The running sum.", cumsum);
  ops.add("cumprod", cat("x; dim: int", kOrder), "The running product.",
          [](Op op) { return scan(op, op.operand(0), "prod", op.int_attr("dim")); });
  ops.add("logcumsumexp", cat("x; axis: int = -1, flatten: bool = false", kOrder),
          "`log(cumsum(exp(x)))`. Not exclusive or reversed.", log_cumsum_exp);
  for (const bool largest : {true, false}) {
    ops.add(largest ? "cummax" : "cummin",
            R"(x; axis: int = -1, dtype: string = "int64" -> out, indices)",
            "The running extreme and its last position.",
            [largest](Op op) { return running_extreme(op, largest); });
  }
}

}  // namespace oarlock::paddle
