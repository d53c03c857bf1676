// Operators that read a shape, or give their operand another.
#include <algorithm>
#include <cmath>

#include "checks.hpp"
#include "emitter.hpp"
#include "gradients/rules.hpp"
#include "known_elements.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

void shape_rule(ShapeQuery& q) {
  Dims elements = operand(q, 0, "x").dims();
  const Dims dims{static_cast<int64_t>(elements.size())};
  q.set_result(DType::kI64, dims);
  if (q.in_run()) return;
  std::replace(elements.begin(), elements.end(), kUnknownDim, kUnknownElement);
  set_known_elements(q, DType::kI64, dims, elements);
}

void reshape_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const IntList shape = int_list(q, 1, "the shape");
  const bool zero_copies = q.op().bool_attr("zero_copies");
  const auto check_fit = [&](bool fits, const char* reason) {
    require(fits, "cannot reshape ", x, " to ", Ints(shape.values), reason);
  };

  // Copied axes cancel, so that a -1 is found even if they are unknown or empty.
  Dims available = x.dims();
  Dims taken;
  Dims dims;
  int64_t* inferred = nullptr;
  for (size_t axis = 0; axis < shape.values.size(); ++axis) {
    const int64_t entry = shape.values[axis];
    if (!shape.knows(axis)) {
      dims.push_back(kUnknownDim);
      taken.push_back(kUnknownDim);
    } else if (entry == 0 && zero_copies) {
      check_fit(axis < x.rank(), ": a 0 has no axis to copy");
      dims.push_back(x.dims()[axis]);
      available[axis] = 1;
    } else if (entry == -1) {
      check_fit(!inferred, ": only one dimension may be -1");
      dims.push_back(kUnknownDim);
      inferred = &dims.back();
    } else {
      check_fit(entry >= 0, ": a dimension is negative");
      dims.push_back(entry);
      taken.push_back(entry);
    }
  }
  if (inferred) {
    const int64_t total = element_count(available);
    const int64_t rest = element_count(taken);
    check_fit(rest != 0, ": a -1 beside a 0 could be anything");
    if (total != kUnknownDim && rest != kUnknownDim) *inferred = total / rest;
  }
  check_fit(may_equal(x.count(), element_count(dims)), ": the numbers of elements differ");
  set_result_with_same_elements(q, x.dtype(), dims);
}

void squeeze_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const AxisSet axes(q.op().ints_attr("axes"), x.rank());
  Dims dims;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (axes.contains(axis)) {
      require(may_equal(x.dims()[axis], 1), "axis ", axis, " of ", x, " does not have size 1");
    } else {
      dims.push_back(x.dims()[axis]);
    }
  }
  set_result_with_same_elements(q, x.dtype(), dims);
}

Value squeeze_steps(Emitter& emit, Value x) {
  const AxisSet axes(emit.op().ints_attr("axes"), x.rank());
  Dims kept;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) kept.push_back(static_cast<int64_t>(axis));
  }
  return emit("reshape", {x, emit("gather", {emit("shape", {x}), emit.ints(kept)}, {{"axis", 0}})});
}

// `entries` with `filler` put in at each of `axes`.
Dims spread(Ints entries, Ints axes, int64_t filler) {
  const size_t rank = entries.size() + axes.size();
  const AxisSet added(axes, rank);
  Dims result;
  for (size_t axis = 0, next = 0; axis < rank; ++axis) {
    result.push_back(added.contains(axis) ? filler : entries[next++]);
  }
  return result;
}

void unsqueeze_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  set_result_with_same_elements(q, x.dtype(), spread(x.dims(), q.op().ints_attr("axes"), 1));
}

Value unsqueeze_steps(Emitter& emit, Value x) {
  Dims own_axes;
  while (own_axes.size() < x.rank()) own_axes.push_back(static_cast<int64_t>(own_axes.size()));
  const Value dims_then_one = emit("concat", {emit("shape", {x}), emit.ints({1})}, {{"axis", 0}});
  const Value picks = emit.ints(spread(own_axes, emit.op().ints_attr("axes"), -1));
  return emit("reshape", {x, emit("gather", {dims_then_one, picks}, {{"axis", 0}})});
}

void transpose_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const Ints perm = q.op().ints_attr("perm");
  require(perm.size() == x.rank(), "perm ", perm, " does not name each axis of ", x);
  const AxisSet checked(perm, x.rank());
  Dims dims;
  for (const int64_t axis : perm) dims.push_back(x.dim(axis));
  q.set_result(x.dtype(), dims);
}

void broadcast_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const Dims dims = broadcast_dims(x.dims(), size_list(q, 1, "the shape"));
  q.set_result(x.dtype(), dims);
  if (const auto known = known_elements(q, 0); known && is_followed(x.dtype(), dims)) {
    const Dims elements =
        known->size() == 1 ? Dims::filled(element_count(dims), (*known)[0]) : *known;
    set_known_elements(q, x.dtype(), dims, elements);
  }
}

void tile_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  Dims dims = size_list(q, 1, "repeats", x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) dims[axis] = mul_dims(dims[axis], x.dims()[axis]);
  q.set_result(x.dtype(), dims);
}

// One axis at a time, which needs only one more than the rank of x.
Value tile_steps(Emitter& emit, Value x) {
  const Value repeats = emit.operand(1);
  const Dims known = repeats.known();
  const Attrs first_axis{{"axis", 0}};
  const auto ones = [&](size_t count) { return emit.ints(Dims::filled(count, 1)); };
  for (size_t axis = 0, rank = x.rank(); axis < rank; ++axis) {
    if (axis < known.size() && known[axis] == 1) continue;
    const Dims here{static_cast<int64_t>(axis)};
    const Value count = emit("gather", {repeats, emit.ints(here)}, first_axis);
    const Value copies =
        emit("broadcast", {emit("unsqueeze", {x}, {{"axes", here}}),
                           emit("concat", {count, ones(rank - axis)}, first_axis)});
    const Value factors = emit("concat", {ones(axis), count, ones(rank - axis - 1)}, first_axis);
    x = emit("reshape", {copies, emit("mul", {emit("shape", {x}), factors})});
  }
  return x;
}

int64_t integer_range_length(int64_t start, int64_t end, int64_t step) {
  require(step != 0, "the step is zero");
  if (step > 0 ? start >= end : start <= end) return 0;
  const auto distance = [](int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  };
  const uint64_t length = (distance(start, end) - 1) / distance(step, 0) + 1;
  require(length <= INT64_MAX, "a range of ", length, " elements is too large");
  return static_cast<int64_t>(length);
}

int64_t float_range_length(double start, double end, double step) {
  require(step != 0, "the step is zero");
  const double length = std::ceil((end - start) / step);
  require(length < 0x1p63, "the range from ", start, " to ", end, " in steps of ", step,
          " is too large");
  return length > 0 ? static_cast<int64_t>(length) : 0;
}

void range_rule(ShapeQuery& q) {
  const Tensor start = operand(q, 0, "start", Accepts::kNumbers);
  const Tensor end = operand_like(q, 1, "end", start);
  const Tensor step = operand_like(q, 2, "step", start);
  check_one_element(start, "start");
  check_one_element(end, "end");
  check_one_element(step, "step");
  int64_t length = kUnknownDim;
  if (start.data() && end.data() && step.data()) {
    length = is_float(start.dtype())
                 ? float_range_length(start.element<double>(0), end.element<double>(0),
                                      step.element<double>(0))
                 : integer_range_length(start.element<int64_t>(0), end.element<int64_t>(0),
                                        step.element<int64_t>(0));
  }
  q.set_result(start.dtype(), {length});
}

}  // namespace

void add_shapes(Registrar& registrar) {
  registrar.add_op({.name = "tensor.shape",
                    .signature = "#x",
                    .doc = "The dimensions of x, as i64[rank].",
                    .shape_rule = shape_rule,
                    .samples = "f32[2,3,4]\nf32[]\nbool[5,0]"});
  registrar.add_op({.name = "tensor.reshape",
                    .signature = "x, $shape; zero_copies: bool = false",
                    .doc = "The same elements in another shape. One -1 is inferred. With "
                           "zero_copies, 0 stands for the dimension of x at that index.",
                    .shape_rule = reshape_rule,
                    .gradient = rule([](Term g, Term x, Term) { return g.reshape(x.shape()); }),
                    .samples = R"(
f32[2,3,4], i64[2] = [4, -1]
f32[2,3,4], i64[4] = [0, 0, 2, -1] {zero_copies = true}
f32[0,3,4], i64[2] = [-1, 6]
f32[0,3], i64[3] = [5, 0, 2]
f32[1,1], i64[0] = []
i64[], i64[2] = [1, 1])"});
  registrar.add_op({.name = "tensor.squeeze",
                    .signature = "x; axes: ints",
                    .doc = "Removes these axes, which have size 1.",
                    .shape_rule = squeeze_rule,
                    .lower = decompose_exactly(squeeze_steps),
                    .gradient = rule(squeeze_gradient),
                    .samples = R"(
f32[1,3,1,4] {axes = [0, 2]}
f32[1,0,1] {axes = [2]}
f32[2,1] {axes = []}
i64[1] {axes = [0]})"});
  registrar.add_op({.name = "tensor.unsqueeze",
                    .signature = "x; axes: ints",
                    .doc = "Adds axes of size 1 at these positions of the result.",
                    .shape_rule = unsqueeze_rule,
                    .lower = decompose_exactly(unsqueeze_steps),
                    .gradient = rule(unsqueeze_gradient),
                    .samples = R"(
f32[3,4] {axes = [0, 3]}
f32[2,0] {axes = [2, 1]}
i64[] {axes = [0]})"});
  registrar.add_op({.name = "tensor.transpose",
                    .signature = "x; perm: ints",
                    .doc = "Axis i of the result is axis perm[i] of x.",
                    .shape_rule = transpose_rule,
                    .gradient = rule(transpose_gradient),
                    .samples = R"(
f32[2,3,5,19] {perm = [0, 2, 3, 1]}
f32[2,5,3,4] {perm = [0, 2, 1, 3]}
f32[17,33] {perm = [1, 0]}
f32[2,0,3] {perm = [2, 0, 1]}
f32[] {perm = []}
i64[2,1,3] {perm = [2, 1, 0]})"});
  registrar.add_op({.name = "tensor.broadcast",
                    .signature = "x, $shape",
                    .doc = "Broadcasts x and the shape against each other.",
                    .shape_rule = broadcast_rule,
                    .gradient = rule(broadcast_gradient),
                    .samples = R"(
f32[3,1], i64[3] = [2, 1, 4]
f32[], i64[2] = [3, 5]
f32[2,3], i64[0] = []
f32[1,3], i64[2] = [0, 3]
i64[1], i64[1] = [4])"});
  registrar.add_op({.name = "tensor.tile",
                    .signature = "x, $repeats",
                    .doc = "Repeats x, with one count for each axis.",
                    .shape_rule = tile_rule,
                    .lower = decompose_exactly(tile_steps),
                    .samples = R"(
f32[2,3,4], i64[3] = [2, 1, 3]
f32[2,3], i64[2] = [0, 2]
f32[], i64[0] = []
i64[2,1,1,2,1,1,2], i64[7] = [1, 2, 1, 2, 1, 1, 2])"});
  registrar.add_op({.name = "tensor.range",
                    .signature = "$start, $end, $step",
                    .doc = "start, start + step and so on, stopping before end.",
                    .shape_rule = range_rule,
                    .samples = R"(
i64[] = [2], i64[] = [11], i64[] = [3]
i32[] = [5], i32[] = [-2], i32[] = [-2]
i64[] = [3], i64[] = [3], i64[] = [1]
i64[1] = [-9000000000000000000], i64[1] = [9000000000000000000], i64[1] = [7000000000000000000]
f32[] = [0.5], f32[] = [2], f32[] = [0.25]
f32[] = [1], f32[] = [0], f32[] = [1])"});
}

}  // namespace oarlock::tensor
