#include "lowering/arrange.hpp"

#include <algorithm>

namespace oarlock::onnx {

int64_t rank_of(Value x) { return static_cast<int64_t>(x.rank()); }

int64_t axis_in(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "the axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Dims axes_in(Ints axes, int64_t rank) {
  Dims sorted;
  for (const int64_t axis : axes) {
    const int64_t resolved = axis_in(axis, rank);
    const int64_t* place = std::lower_bound(sorted.begin(), sorted.end(), resolved);
    require(place == sorted.end() || *place != resolved, "the axes ", axes, " repeat one");
    sorted.insert(place - sorted.begin(), resolved);
  }
  return sorted;
}

Dims sequence(int64_t first, int64_t end) {
  Dims values;
  while (first < end) values.push_back(first++);
  return values;
}

Value ints(const Dims& values) { return builder().ints(Ints(values)); }

std::optional<Dims> known_ints(Value x) {
  if (element_count(x.dims()) == 0) return Dims();
  if (!x.is_constant()) return std::nullopt;
  require(is_integer(x.dtype()), "expected integers, got ", x.type());
  return x.constant().tensor().ints();
}

int64_t fixed_dim(Value x, int64_t axis, const char* what) {
  if (x.dim(axis) == kUnknownDim) unsupported(what, " must be known before a run");
  return x.dim(axis);
}

int64_t length_of(Value list, const char* what) {
  const int64_t count = element_count(list.dims());
  if (count == kUnknownDim) unsupported("the length of ", what, " must be known before a run");
  return count;
}

Value size(Value x, int64_t axis) {
  const int64_t dim = x.dim(axis);
  if (dim != kUnknownDim) return Term(dim).value(DType::kI64);
  return gather(shape_of(x), axis_in(axis, rank_of(x)));
}

Value sizes(Value x, int64_t first, int64_t end) {
  if (first >= end) return ints({});
  return first == 0 && end == rank_of(x) ? shape_of(x) : slice(shape_of(x), 0, first, end);
}

Value size_product(Value x, int64_t first, int64_t end) {
  return first >= end ? scalar(DType::kI64, 1) : reduce(sizes(x, first, end), "prod", {0});
}

Value shape_of(Value x) { return apply("shape", x); }

Value shape(std::initializer_list<Term> parts) {
  Values vectors;
  for (const Term& part : parts) {
    const Value value = cast(part.value(DType::kI64), DType::kI64);
    vectors.push_back(value.rank() == 0 ? unsqueeze(value, {0}) : value);
  }
  return concat(vectors, 0);
}

Value reshape(Value x, Value shape) { return emit("reshape", {x, shape}); }
Value as_scalar(Value x) { return x.rank() == 0 ? x : reshape(x, ints({})); }

Value squeeze(Value x, const Dims& axes) {
  return axes.empty() ? x : emit("squeeze", {x}, {{"axes", axes}});
}

Value unsqueeze(Value x, const Dims& axes) {
  return axes.empty() ? x : emit("unsqueeze", {x}, {{"axes", axes}});
}

Value with_trailing_axes(Value x, int64_t count) {
  return unsqueeze(x, sequence(rank_of(x), rank_of(x) + count));
}

Value transpose(Value x, const Dims& perm) {
  return perm == sequence(0, rank_of(x)) ? x : emit("transpose", {x}, {{"perm", perm}});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Dims perm = sequence(0, rank_of(x));
  from = axis_in(from, rank_of(x));
  perm.erase(from);
  perm.insert(axis_in(to, rank_of(x)), from);
  return transpose(x, perm);
}

Value channels_last(Value x) { return move_axis(x, 1, -1); }
Value channels_first(Value x) { return move_axis(x, -1, 1); }
Value broadcast(Value x, Value shape) { return emit("broadcast", {x, shape}); }
Value zeros(DType dtype, Value shape) { return broadcast(scalar(dtype, 0), shape); }

Value concat(ValueList parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : emit("concat", parts, {{"axis", axis}});
}

Value slice(Value x, int64_t axis, const Term& start, const Term& end, int64_t step) {
  return emit("slice", {x, shape({start}), shape({end}), ints({step})},
              {{"axes", Dims{axis_in(axis, rank_of(x))}}});
}

Value reverse(Value x, int64_t axis) { return slice(x, axis, -1, -INT64_MAX, -1); }

Value pad_axis(Value x, int64_t axis, const Term& before, const Term& after, Value filler) {
  axis = axis_in(axis, rank_of(x));
  const auto none = [](int64_t count) { return ints(Dims::filled(count, 0)); };
  const Value pads =
      shape({none(axis), before, none(rank_of(x) - 1), after, none(rank_of(x) - axis - 1)});
  return emit("pad", {x, pads, filler});
}

Value gather(Value x, const Term& indices, int64_t axis) {
  return emit("gather", {x, indices.value(DType::kI64)}, {{"axis", axis}});
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  return emit("gather_elements", {x, indices}, {{"axis", axis}});
}

Value iota(const Term& count) {
  return emit("range", {scalar(DType::kI64, 0), count.value(DType::kI64), scalar(DType::kI64, 1)});
}

Value positions(Value x, int64_t axis) {
  return with_trailing_axes(iota(size(x, axis)), rank_of(x) - 1 - axis_in(axis, rank_of(x)));
}

Value reduce(Value x, std::string_view kind, const Dims& axes, bool keep_dims) {
  if (axes.empty()) return x;
  return emit("reduce", {x}, {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

Value arg_reduce(Value x, std::string_view kind, int64_t axis, bool keep_dims) {
  return emit("arg_reduce", {x}, {{"kind", kind}, {"axis", axis}, {"keep_dims", keep_dims}});
}

Value matmul(Value a, Value b, bool transpose_a, bool transpose_b) {
  return emit("matmul", {a, b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

}  // namespace oarlock::onnx
