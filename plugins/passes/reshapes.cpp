#include "reshapes.hpp"

namespace oarlock::passes {
namespace {

constexpr int64_t kNoRun = -1;

// The axes of one side of a reshape that are in no run yet.
struct Side {
  std::vector<std::pair<int64_t, Extent>> open;
  Dims runs;

  void add(Extent extent) {
    if (!extent.is(1)) open.emplace_back(runs.size(), extent);
    runs.push_back(kNoRun);
  }
  void close(size_t count, int64_t run) {
    for (size_t i = 0; i < count; ++i) runs[open[i].first] = run;
    open.erase(open.begin(), open.begin() + static_cast<ptrdiff_t>(count));
  }
};

// How many of each side's first open axes hold the same elements; zeros if that is not known.
std::pair<size_t, size_t> leading_run(const Side& a, const Side& b, ExtentTracer& tracer) {
  if (a.open.empty() || b.open.empty()) return {};
  if (tracer.same(a.open[0].second, b.open[0].second)) return {1, 1};
  size_t count[2] = {0, 0};
  int64_t product[2] = {1, 1};
  do {
    const int behind = product[0] <= product[1] ? 0 : 1;
    const auto& open = (behind == 0 ? a : b).open;
    if (count[behind] == open.size()) return {};
    const Extent next = open[count[behind]++].second;
    if (!next.is_fixed() || next.index == 0) return {};
    if (__builtin_mul_overflow(product[behind], next.index, &product[behind])) return {};
  } while (product[0] != product[1]);
  return {count[0], count[1]};
}

// The order of the other side's axes that matches `perm` of this side's.
std::optional<Dims> matching_perm(const Dims& runs, Ints perm, const Dims& other_runs) {
  Dims run_order;
  int64_t previous = 0;
  for (const int64_t axis : perm) {
    if (runs[axis] == kNoRun) continue;
    if (run_order.empty() || run_order.back() != runs[axis]) {
      if (contains(run_order, runs[axis])) return {};
      run_order.push_back(runs[axis]);
    } else if (axis < previous) {
      return {};
    }
    previous = axis;
  }

  Dims result;
  for (const int64_t run : run_order) {
    for (const int64_t axis : axis_range(0, other_runs.size())) {
      if (other_runs[axis] == run) result.push_back(axis);
    }
  }
  insert_unit_axes(result, other_runs.size());
  return result;
}

// The entry of the shape for one axis, with no use for `zero_copies`.
Value shape_entry(Builder& b, Op reshape, int64_t axis, const TargetAxis& target) {
  if (target.extent.is_fixed()) return b.ints({target.extent.index});
  if (target.is_inferred) return b.ints({-1});
  const auto pick = [&](Value list, int64_t index) {
    return b("tensor.gather", {list, b.ints({index})}, {{"axis", 0}});
  };
  const Op transpose = reshape.operand(0).producer();
  const Ints perm = transpose.ints_attr("perm");
  const std::optional<Extent> entry = element_as_extent(reshape.operand(1), axis);
  if (!reshape.bool_attr("zero_copies") || axis >= std::ssize(perm) || (entry && !entry->is(0))) {
    return pick(reshape.operand(1), axis);
  }
  const Value copied = pick(b("tensor.shape", {transpose.operand(0)}), perm[axis]);
  if (entry) return copied;
  const Value given = pick(reshape.operand(1), axis);
  return b("tensor.select", {b("tensor.equal", {given, b.ints({0})}), copied, given});
}

}  // namespace

std::vector<TargetAxis> target_axes(Op reshape) {
  const Value x = reshape.operand(0);
  const Value result = reshape.result();
  std::vector<TargetAxis> axes;
  for (const int64_t axis : axis_range(0, result.rank())) {
    TargetAxis& target = axes.emplace_back(Extent::of(result, axis));
    if (target.extent.is_fixed()) continue;
    const std::optional<Extent> entry = element_as_extent(reshape.operand(1), axis);
    const bool may_copy = reshape.bool_attr("zero_copies") && axis < static_cast<int64_t>(x.rank());
    if (!entry) continue;
    if (may_copy && entry->is(0)) {
      target.extent = Extent::of(x, axis);
    } else if (entry->is_fixed() && entry->index < 0) {
      target.is_inferred = true;
    } else {
      target.extent = *entry;
    }
  }
  return axes;
}

std::optional<Dims> constant_shape(Value x, std::span<const TargetAxis> axes) {
  const auto unknown_count =
      std::ranges::count_if(axes, [](const TargetAxis& axis) { return !axis.extent.is_fixed(); });
  ExtentTracer tracer;
  Dims shape;
  for (const TargetAxis& target : axes) {
    const auto axis = static_cast<int64_t>(shape.size());
    if (target.extent.is(0)) return {};
    if (target.extent.is_fixed()) {
      shape.push_back(target.extent.index);
    } else if (!target.is_inferred && shape.size() < x.rank() &&
               tracer.same(target.extent, Extent::of(x, axis))) {
      shape.push_back(0);
    } else if (target.is_inferred || unknown_count == 1) {
      // Beside another unknown axis, which may be empty, a new -1 could be undecidable.
      shape.push_back(-1);
    } else {
      return {};
    }
  }
  return shape;
}

Value reshape_to(Builder& b, Value x, const Dims& constant_shape) {
  return b("tensor.reshape", {x, b.ints(constant_shape)},
           {{"zero_copies", contains(constant_shape, 0)}});
}

AxisRuns::AxisRuns(Op reshape) {
  Side operand;
  Side result;
  const Value x = reshape.operand(0);
  for (const int64_t axis : axis_range(0, x.rank())) operand.add(Extent::of(x, axis));
  for (const TargetAxis& target : target_axes(reshape)) result.add(target.extent);

  ExtentTracer tracer;
  int64_t run = 0;
  for (int end = 0; end < 2; ++end) {
    for (;; ++run) {
      const auto [operand_count, result_count] = leading_run(operand, result, tracer);
      if (operand_count == 0) break;
      operand.close(operand_count, run);
      result.close(result_count, run);
    }
    std::ranges::reverse(operand.open);
    std::ranges::reverse(result.open);
  }
  // What neither end could match has equal sizes because the totals are equal.
  operand.close(operand.open.size(), run);
  result.close(result.open.size(), run);
  operand_runs_ = operand.runs;
  result_runs_ = result.runs;
}

std::optional<Dims> AxisRuns::operand_perm(Ints result_perm) const {
  return matching_perm(result_runs_, result_perm, operand_runs_);
}

std::optional<Dims> AxisRuns::result_perm(Ints operand_perm) const {
  return matching_perm(operand_runs_, operand_perm, result_runs_);
}

Value permuted_reshape(Builder& b, Op reshape, Value x, Ints result_perm) {
  const std::vector<TargetAxis> targets = target_axes(reshape);
  std::vector<TargetAxis> permuted;
  for (const int64_t axis : result_perm) permuted.push_back(targets[axis]);
  if (const std::optional<Dims> shape = constant_shape(x, permuted))
    return reshape_to(b, x, *shape);

  Values entries;
  for (const int64_t axis : result_perm)
    entries.push_back(shape_entry(b, reshape, axis, targets[axis]));
  return b("tensor.reshape", {x, b("tensor.concat", entries, {{"axis", 0}})});
}

}  // namespace oarlock::passes
