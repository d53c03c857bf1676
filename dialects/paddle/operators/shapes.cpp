// Operators that read a shape or change it without reordering elements, and those that repeat.

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value reshape_to_operand(Op op) {
  return emit("reshape", {op.operand(0), result_shape(op, op.operand(1))}, {{"zero_copies", true}});
}

Value flatten_range(Op op) {
  const Value x = op.operand(0);
  if (rank_of(x) == 0) return unsqueeze(x, {0});
  return merge_axes(x, resolve_axis(op.int_attr("start_axis"), x.rank()),
                    resolve_axis(op.int_attr("stop_axis"), x.rank()) + 1);
}

// Drops the first `count` of the `axes` that turn out to have size 1.
Value squeeze_in_run(Value x, const Dims& axes, int64_t count) {
  Dims is_candidate = Dims::filled(x.rank(), 0);
  for (const int64_t axis : axes) is_candidate[axis] = 1;
  const Value shape = apply("shape", x);
  const Value is_unit = cast(equals(shape, 1), DType::kI64) * builder().ints(is_candidate);
  const Value goes = is_unit * cast(less_equal(running_sum(is_unit, 0), count), DType::kI64);
  return emit("reshape", {x, gather(shape, top_k(goes, rank_of(x) - count, 0, false)[1], 0)});
}

// Exports put a scale by 1 before each output.
bool passes_through(Op op) {
  if (!op.is("paddle.scale")) return op.is("paddle.assign");
  // What comes after the operation being lowered is not a constant yet.
  const Op full = op.operand(1).producer("paddle.full");
  const std::optional<double> scale = full ? full.float_attr("value") : known_number(op.operand(1));
  return scale == 1.0 && op.float_attr("bias") == 0;
}

// An output can drop the axes itself, so that its rank follows each run as it does in Paddle.
void leave_to_outputs(Value squeezed, Value x, const Dims& axes) {
  Values pending{squeezed};
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Op user : value.users()) {
      if (passes_through(user) && user.operand(0) == value) pending.push_back(user.result());
      if (!user.is("builtin.output") || user.attr("squeeze")) continue;
      builder().set_operand(user, 0, x);
      builder().set_attr(user, "squeeze", axes);
    }
  }
}

// Inside a program the rank is static. It is found at load, when an axis of unknown size goes if it
// is named.
Value squeeze_unit_axes(Op op) {
  const Value x = op.operand(0);
  if (rank_of(x) == 0) return x;
  const Dims named = resolve_axes(fixed_ints(op.operand(1), "axis"), x.rank());
  Dims units, possible;
  for (const int64_t axis : named.empty() ? axis_range(0, rank_of(x)) : named) {
    if (x.dim(axis) == 1) units.push_back(axis);
    if (x.dim(axis) == 1 || x.dim(axis) == kUnknownDim) possible.push_back(axis);
  }
  const Type declared = declared_type(op);
  if (!declared) return squeeze(x, named.empty() ? units : possible);
  if (units != possible) leave_to_outputs(op.result(), x, possible);
  const int64_t count = rank_of(x) - static_cast<int64_t>(declared.rank());
  if (count <= std::ssize(units)) return squeeze(x, units);
  return count >= std::ssize(possible) ? squeeze(x, possible) : squeeze_in_run(x, possible, count);
}

// Each axis refers to the result of the ones before it.
Value unsqueeze_in_turn(Op op) {
  Dims is_new = Dims::filled(rank_of(op.operand(0)), 0);
  for (const int64_t axis : fixed_ints(op.operand(1), "axis")) {
    is_new.insert(resolve_axis(axis, is_new.size() + 1), 1);
  }
  Dims axes;
  for (size_t axis = 0; axis < is_new.size(); ++axis) {
    if (is_new[axis] != 0) axes.push_back(static_cast<int64_t>(axis));
  }
  return unsqueeze(op.operand(0), axes);
}

Value expand(Value x, Sizes sizes) {
  require(sizes.size() >= x.rank(), "cannot expand ", x.type(), " to rank ", sizes.size());
  for (Size& size : sizes) size = if_equal(size, -1, 1, size);
  return broadcast(x, sizes);
}

Value tile(Op op) {
  Value list = op.operand(1);
  if (!is_vec(list) && element_count(list.dims()) == kUnknownDim && declared_type(op)) {
    const auto rank = static_cast<int64_t>(declared_type(op).rank());
    list = reshape(slice(pad_axis(int_tensor(list), 0, rank, 0, 1), 0, -rank, kEnd), {rank});
  }
  const Sizes repeats = sizes_of(list);
  const Value x = raise_rank(op.operand(0), std::ssize(repeats));
  return emit("tile", {x, pack(joined(Sizes(x.rank() - repeats.size(), 1), repeats))});
}

Value broadcast_tensors(Op op) {
  Values tensors = elements(op.operand(0));
  Value model = Term(0).as(DType::kBool);
  for (const Value x : tensors) model = broadcast_like(model, x);
  for (Value& x : tensors) x = broadcast_like(x, model);
  return combine(tensors);
}

Value shape_broadcast(Op op) {
  const Sizes a = sizes_of(op.operand(0)), b = sizes_of(op.operand(1));
  const size_t rank = std::max(a.size(), b.size());
  Sizes sizes = joined(Sizes(rank - a.size(), 1), a);
  for (size_t i = 0; i < b.size(); ++i) {
    Size& size = sizes[rank - b.size() + i];
    size = if_equal(size, 1, b[i], size);
  }
  return cast(pack(sizes), op.operand(0).dtype());
}

}  // namespace

void add_shapes(Operators& ops) {
  ops.add_sequence("shape", "#input", "The dimensions, as int32.",
                   [](Op op) { return cast(apply("shape", op.operand(0)), DType::kI32); });
  ops.add_sequence("shape64", "#input", "The dimensions, as int64.",
                   [](Op op) { return apply("shape", op.operand(0)); });
  ops.add("shape_broadcast", "x, y", "The shape that two shapes broadcast to.", shape_broadcast);
  ops.add("numel", "#x", "The number of elements.",
          [](Op op) { return Term(product(dims(op.operand(0)))).as(DType::kI64); });
  ops.add("is_empty", "#x", "Whether there is no element.",
          [](Op op) { return equals(product(dims(op.operand(0))), 0); });
  ops.add("reshape", "x, shape", "0 copies a dimension and -1 is inferred.", reshape_to_operand);
  ops.add("flatten", "x; start_axis: int = 1, stop_axis: int = 1", "Merges a run of axes.",
          flatten_range);
  ops.add("squeeze", "x, axis", "Drops axes of size 1.", squeeze_unit_axes);
  ops.add("unsqueeze", "x, axis", "Adds axes of size 1.", unsqueeze_in_turn);
  ops.add("expand", "x, shape", "Broadcasts; -1 keeps a dimension.",
          [](Op op) { return expand(op.operand(0), sizes_of(result_shape(op, op.operand(1)))); });
  ops.add("expand_as", "x, #y?; target_shape: ints = []", "Broadcasts to the shape of `y`.",
          [](Op op) {
            if (op.operand(1)) return broadcast_like(op.operand(0), op.operand(1));
            const Ints shape = op.ints_attr("target_shape");
            return expand(op.operand(0), {shape.begin(), shape.end()});
          });
  ops.add("broadcast_tensors", "input", "Broadcasts a list to one shape.", broadcast_tensors);
  ops.add("tile", "x, repeat_times", "Repeats the whole tensor along each axis.", tile);
}

}  // namespace oarlock::paddle
