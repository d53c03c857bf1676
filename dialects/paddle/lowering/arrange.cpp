#include "lowering/arrange.hpp"

#include <algorithm>

namespace oarlock::paddle {
namespace {

bool is_dim_of(const Size& size, Value x, int64_t axis) {
  const Op cut = size.tensor().producer("tensor.slice");
  const Op shape = cut ? cut.operand(0).producer("tensor.shape") : Op();
  return shape && shape.operand(0) == x && equal(cut.operand(1).known(), Dims{axis});
}

// A constant shape needs no arithmetic in a run, and passes can see through it.
bool constant_shape(Value x, const Sizes& sizes, Dims& shape) {
  for (const Size& size : sizes) {
    if (size.is(0)) return false;
    const auto axis = static_cast<int64_t>(shape.size());
    shape.push_back(size.is_known() ? size.number() : is_dim_of(size, x, axis) ? 0 : -1);
  }
  return std::count(shape.begin(), shape.end(), -1) <= 1;
}

}  // namespace

Dims axis_range(int64_t first, int64_t last) {
  Dims axes;
  while (first < last) axes.push_back(first++);
  return axes;
}

bool contains(Ints values, int64_t wanted) {
  return std::find(values.begin(), values.end(), wanted) != values.end();
}

Dims resolve_axes(Ints axes, size_t rank) {
  Dims resolved;
  for (const int64_t axis : axes) {
    if (!contains(resolved, resolve_axis(axis, rank))) resolved.push_back(resolve_axis(axis, rank));
  }
  std::sort(resolved.begin(), resolved.end());
  return resolved;
}

Value reshape(Value x, const Sizes& sizes) {
  Dims shape;
  if (!constant_shape(x, sizes, shape)) return emit("reshape", {x, pack(sizes)});
  if (equal(shape, x.dims()) && !contains(shape, -1)) return x;
  return emit("reshape", {x, builder().ints(shape)}, {{"zero_copies", contains(shape, 0)}});
}

Value reshape_like(Value x, Value model) { return emit("reshape", {x, apply("shape", model)}); }

Value merge_axes(Value x, int64_t first, int64_t last) {
  require(0 <= first && first <= last && last <= rank_of(x), x.type(), " has no axes from ", first,
          " up to ", last);
  if (last == first + 1) return x;
  return reshape(x,
                 joined(joined(dims(x, 0, first), {product(dims(x, first, last))}), dims(x, last)));
}

Value flatten(Value x) { return merge_axes(x, 0, rank_of(x)); }

Value split_axis(Value x, int64_t axis, const Sizes& parts) {
  axis = resolve_axis(axis, rank_of(x));
  return reshape(x, joined(joined(dims(x, 0, axis), parts), dims(x, axis + 1)));
}

Value squeeze(Value x, const Dims& axes) {
  return axes.empty() ? x : emit("squeeze", {x}, {{"axes", resolve_axes(axes, rank_of(x))}});
}

Value unsqueeze(Value x, const Dims& axes) {
  if (axes.empty()) return x;
  return emit("unsqueeze", {x}, {{"axes", resolve_axes(axes, rank_of(x) + axes.size())}});
}

Value raise_rank(Value x, int64_t rank) { return unsqueeze(x, axis_range(0, rank - rank_of(x))); }

Value along_axis(Value x, int64_t axis, int64_t rank) {
  return unsqueeze(flatten(x), axis_range(1, rank - resolve_axis(axis, rank)));
}

Value transpose(Value x, const Dims& perm) {
  Dims resolved;
  for (const int64_t axis : perm) resolved.push_back(resolve_axis(axis, rank_of(x)));
  return resolved == axis_range(0, rank_of(x)) ? x : emit("transpose", {x}, {{"perm", resolved}});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  from = resolve_axis(from, rank_of(x));
  Dims perm = axis_range(0, rank_of(x));
  perm.erase(from);
  perm.insert(resolve_axis(to, x.rank()), from);
  return transpose(x, perm);
}

Value broadcast(Value x, const Sizes& sizes) {
  return sizes.empty() ? x : emit("broadcast", {x, pack(sizes)});
}

Value broadcast_like(Value x, Value model) { return emit("broadcast", {x, apply("shape", model)}); }

Value filled(DType dtype, const Sizes& sizes, const Term& element) {
  return broadcast(element.as(dtype), sizes);
}

Value iota(const Size& count, DType dtype) {
  const auto bound = [](const Term& term) { return term.as(DType::kI64); };
  return cast(emit("range", {bound(0), bound(count), bound(1)}), dtype);
}

Value positions(Value x, int64_t axis) { return along_axis(iota(dim(x, axis)), axis, rank_of(x)); }

Value concat(ValueList xs, int64_t axis) {
  require(!xs.empty(), "there is nothing to join");
  axis = resolve_axis(axis, rank_of(xs[0]));
  return xs.size() == 1 ? xs[0] : emit("concat", xs, {{"axis", axis}});
}

Value stack(ValueList xs, int64_t axis) {
  Values raised;
  for (const Value x : xs) raised.push_back(unsqueeze(x, {axis}));
  return concat(raised, axis);
}

Value slice(Value x, int64_t axis, const Size& start, const Size& end, const Size& step) {
  const Dims axes{resolve_axis(axis, rank_of(x))};
  return emit("slice", {x, start.tensor(), end.tensor(), step.tensor()}, {{"axes", axes}});
}

Value pick(Value x, int64_t axis, const Size& position) {
  return squeeze(slice(x, axis, position, position.is(-1) ? Size(kEnd) : position + 1), {axis});
}

Value diagonal(Value x, int64_t offset, int64_t row_axis, int64_t column_axis) {
  const Dims pair{resolve_axis(row_axis, rank_of(x)), resolve_axis(column_axis, x.rank())};
  require(pair[0] != pair[1], "a diagonal needs two different axes");
  Dims perm;
  for (const int64_t axis : axis_range(0, rank_of(x))) {
    if (!contains(pair, axis)) perm.push_back(axis);
  }
  perm.append(pair);
  const Size rows = dim(x, row_axis), columns = dim(x, column_axis);
  const Size row = larger(Size(0) - offset, 0), column = larger(offset, 0);
  const Size count = larger(smaller(rows - row, columns - column), 0);
  const Value cells = merge_axes(transpose(x, perm), rank_of(x) - 2, rank_of(x));
  return gather(cells, iota(count) * (columns + 1) + (row * columns + column), -1);
}

Value pad_axis(Value x, int64_t axis, const Size& before, const Size& after, const Term& fill) {
  axis = resolve_axis(axis, rank_of(x));
  if (before.is(0) && after.is(0)) return x;
  Sizes pads(2 * x.rank(), 0);
  pads[axis] = before;
  pads[x.rank() + axis] = after;
  return emit("pad", {x, pack(pads), fill.as(x.dtype())});
}

Value gather(Value x, Value indices, int64_t axis) {
  return emit("gather", {x, indices}, {{"axis", resolve_axis(axis, rank_of(x))}});
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  return emit("gather_elements", {x, indices}, {{"axis", resolve_axis(axis, rank_of(x))}});
}

Value scatter_rows(Value x, Value rows, Value updates, std::string_view reduce) {
  updates = broadcast(updates, joined({dim(rows, 0)}, dims(x, 1)));
  return emit("scatter_nd", {x, unsqueeze(rows, {1}), updates}, {{"reduce", reduce}});
}

Value nonzero_positions(Value x) { return squeeze(apply("nonzero", x), {1}); }

Value reduce(Value x, std::string_view kind, const Dims& axes, bool keep_dims) {
  if (axes.empty()) return x;
  return emit("reduce", {x},
              {{"kind", kind}, {"axes", resolve_axes(axes, rank_of(x))}, {"keep_dims", keep_dims}});
}

Value reduce_all(Value x, std::string_view kind) {
  return reduce(x, kind, axis_range(0, rank_of(x)));
}

Value arg_reduce(Value x, std::string_view kind, int64_t axis, bool keep_dims) {
  return emit("arg_reduce", {x},
              {{"kind", kind}, {"axis", resolve_axis(axis, rank_of(x))}, {"keep_dims", keep_dims}});
}

Value running_sum(Value x, int64_t axis, bool exclusive) {
  return emit(
      "scan", {x},
      {{"kind", "sum"}, {"axis", resolve_axis(axis, rank_of(x))}, {"exclusive", exclusive}});
}

Values top_k(Value x, const Size& k, int64_t axis, bool largest) {
  const Op op = emit_op("top_k", {x, k.tensor()},
                        {{"axis", resolve_axis(axis, rank_of(x))}, {"largest", largest}});
  return {op.result(0), op.result(1)};
}

Value matmul(Value a, Value b, bool transpose_a, bool transpose_b) {
  return emit("matmul", {a, b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

}  // namespace oarlock::paddle
