// Sorting, order statistics, searching and distinct values.

#include <cmath>

#include "lowering/loop.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// A 0-d tensor is its own only element.
Values first_k(Value x, const Size& k, int64_t axis, bool largest) {
  if (rank_of(x) == 0) return {x, Term(0).as(DType::kI64)};
  return top_k(x, k, axis, largest);
}

Results kth_value(Op op) {
  const int64_t axis = op.int_attr("axis"), k = positive_attr(op, "k");
  Values found = first_k(op.operand(0), k, axis, false);
  for (Value& x : found) {
    if (x.rank() > 0) x = op.bool_attr("keepdim") ? slice(x, axis, -1, kEnd) : pick(x, axis, -1);
  }
  return found;
}

Results median(Op op) {
  const Value x = op.operand(0);
  const Ints given = op.ints_attr("axis");
  const Dims axes =
      given.empty() || x.rank() == 0 ? axis_range(0, rank_of(x)) : resolve_axes(given, x.rank());
  Value rows = x;
  for (size_t i = axes.size(); i-- > 0;) rows = move_axis(rows, axes[i], i - axes.size());
  rows = merge_axes(rows, rank_of(x) - std::ssize(axes), rank_of(x));
  // NaN sorts last.
  const Values sorted = top_k(rows, dim(rows, -1), -1, false);
  const Value nans = reduce(cast(is_nan(rows), DType::kI64), "sum", {-1}, true);
  const bool skips_nan = op.is("paddle.nanmedian");
  const Value count =
      skips_nan ? dim(rows, -1) - nans : broadcast_like(Term(dim(rows, -1)).as(DType::kI64), nans);
  const Value is_undefined = skips_nan ? equals(count, 0) : less(0, nans);
  const auto at = [&](Value from, Value position) { return gather_elements(from, position, -1); };
  const auto shaped = [&](Value y) {
    return op.bool_attr("keepdim") ? unsqueeze(squeeze(y, {-1}), axes) : squeeze(y, {-1});
  };
  const Value middle = (count - 1) / 2, lower = at(sorted[0], middle);
  if (op.string_attr("mode") == "min") {
    const Value index = at(sorted[1], middle);
    return {shaped(select(is_undefined, NAN, lower)),
            shaped(skips_nan ? select(is_undefined, -1, index) : index)};
  }
  return shaped(select(is_undefined, NAN, (as_float(lower) + at(sorted[0], count / 2)) / 2));
}

// The smallest of the most frequent elements, and its last position.
Results mode(Op op) {
  const int64_t axis = op.int_attr("axis");
  const Value x = move_axis(op.operand(0), axis, -1);
  const Values sorted = top_k(x, dim(x, -1), -1, false);
  const Value is_first =
      logical_not(equals(sorted[0], gather(sorted[0], positions(x, -1) - 1, -1)));
  const Value run = running_sum(cast(is_first, DType::kI64), -1);
  const Value zeros = pad_axis(run * 0, -1, 0, 1);
  const Attrs adding{{"axis", rank_of(x) - 1}, {"reduce", "add"}};
  const Value lengths = emit("scatter_elements", {zeros, run, run * 0 + 1}, adding);
  const Value at =
      gather_elements(running_sum(lengths, -1), arg_reduce(lengths, "max", -1, true), -1) - 1;
  Values found;
  for (const Value each : sorted) {
    const Value y = gather_elements(each, at, -1);
    found.push_back(op.bool_attr("keepdim") ? move_axis(y, -1, axis) : squeeze(y, {-1}));
  }
  return found;
}

// A binary search of all values at once, which settles one bit of each answer in a round.
Value search_sorted(Op op) {
  const Value sorted = op.operand(0), values = op.operand(1);
  const Size length = dim(sorted, -1);
  const Size rounds = Size(apply("log", Term(length + 1).as(DType::kF64)) / std::log(2.0)) + 1;
  const Value zeros = filled(DType::kI64, dims(values), 0);
  const Values last = repeat(rounds, {zeros}, [&](Value round, const Values& state) {
    const Value tried = state[0] + power(2, rounds - 1 - round);
    const Value at = minimum(tried, length) - 1;
    const Value probe =
        sorted.rank() == 1 ? gather(sorted, at, 0) : gather_elements(sorted, at, -1);
    const Value stops = op.bool_attr("right") ? less(values, probe) : less_equal(values, probe);
    return Values{select(stops | less(length, tried), state[0], tried)};
  });
  return cast(reshape_like(last[0], values), op.bool_attr("out_int32") ? DType::kI32 : DType::kI64);
}

// The items that `unique` compares, along the first axis.
Value items_of(Op op) {
  const Ints axis = op.ints_attr("axis");
  return axis.empty() ? flatten(op.operand(0)) : move_axis(op.operand(0), axis[0], 0);
}

struct Runs {
  Runs(Op op, Value items) {
    const Value rows = merge_axes(items, 1, rank_of(items));
    const Value position = iota(dim(rows, 0));
    const Value repeats = reduce(equals(rows, gather(rows, position - 1, 0)), "min", {1});
    const Value is_first = logical_not(repeats) | equals(position, 0);
    const Ints axis = op.ints_attr("axis");
    starts = nonzero_positions(is_first);
    values = move_axis(gather(items, starts, 0), 0, axis.empty() ? 0 : axis[0]);
    numbers = running_sum(cast(is_first, DType::kI64), 0) - 1;
    counts = slice(concat({starts, dim(rows, 0).tensor()}, 0), 0, 1, kEnd) - starts;
  }

  Value starts, values, counts;  // Of each run of equal items.
  Value numbers;                 // Of each item: its run.
};

Results unique_consecutive(Op op) {
  const Runs runs(op, items_of(op));
  const DType dtype = dtype_attr(op, DType::kI64);
  return {runs.values, cast(runs.numbers, dtype), cast(runs.counts, dtype)};
}

Results unique(Op op) {
  if (!op.bool_attr("is_sorted")) unsupported("the unsorted form of Paddle 1 is not supported");
  const Value items = items_of(op);
  const Value rows = merge_axes(items, 1, rank_of(items));
  const Size count = dim(rows, 0);
  // Stable sorts from the last column to the first give dictionary order.
  const Value order = repeat(dim(rows, 1), {iota(count)}, [&](Value step, const Values& state) {
    const Value keys = gather(gather(rows, -1 - step, 1), state[0], 0);
    return Values{gather(state[0], top_k(keys, count, 0, false)[1], 0)};
  })[0];
  const Runs runs(op, gather(items, order, 0));
  const DType dtype = dtype_attr(op, DType::kI64);
  return {runs.values, cast(gather(order, runs.starts, 0), dtype),
          cast(scatter_rows(order, order, runs.numbers, "none"), dtype), cast(runs.counts, dtype)};
}

}  // namespace

void add_sorting(Operators& ops) {
  ops.add("topk", "x, k; axis: int = -1, largest: bool = true, sorted: bool = true -> out, indices",
          "The first `k` in order. Ties keep their order.", [](Op op) {
            return first_k(op.operand(0), Size(op.operand(1)), op.int_attr("axis"),
                           op.bool_attr("largest"));
          });
  ops.add("argsort",
          "x; axis: int = -1, descending: bool = false, stable: bool = false -> out, indices",
          "Sorts. Ties keep their order.", [](Op op) {
            const Value x = op.operand(0);
            const int64_t axis = op.int_attr("axis");
            return first_k(x, rank_of(x) == 0 ? 1 : dim(x, axis), axis, op.bool_attr("descending"));
          });
  ops.add("kthvalue", "x; k: int = 1, axis: int = -1, keepdim: bool = false -> out, indices",
          "The k-th smallest.", kth_value);
  constexpr std::string_view kMedian =
      R"(x; axis: ints = [], keepdim: bool = true, mode: avg|min = "avg" -> out, medians)";
  ops.add("median", kMedian, "The median.", median);
  ops.add("nanmedian", kMedian, "The median of what is not NaN.", median);
  ops.add("mode", "x; axis: int = -1, keepdim: bool = false -> out, indices",
          "The most frequent element.", mode);
  ops.add("searchsorted", "sorted_sequence, values; out_int32: bool = false, right: bool = false",
          "Where each value would be inserted.", search_sorted);
  constexpr std::string_view kOptions =
      R"(return_inverse: bool = false, return_counts: bool = false, axis: ints = [], )"
      R"(dtype: string = "int64")";
  ops.add("unique",
          cat("x; return_index: bool = false, ", kOptions,
              ", is_sorted: bool = false -> out, indices, inverse, counts"),
          "The distinct elements or slices, in order.", unique);
  ops.add("unique_consecutive", cat("x; ", kOptions, " -> out, index, counts"),
          "One of each run of equal elements or slices.", unique_consecutive);
}

}  // namespace oarlock::paddle
