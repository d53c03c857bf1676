// Operators that cut, join and pad along axes.
#include "checks.hpp"
#include "gradients/rules.hpp"
#include "known_elements.hpp"
#include "oarlock/sdk/slice.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

void follow_concat(ShapeQuery& q, DType dtype, Ints dims) {
  if (q.in_run() || !is_followed(dtype, dims)) return;
  Dims elements;
  for (size_t index = 0; index < q.operand_count(); ++index) elements.append(q.ints(index));
  set_known_elements(q, dtype, dims, elements);
}

void concat_rule(ShapeQuery& q) {
  require(q.operand_count() > 0, "there is nothing to join");
  const Tensor first = operand(q, 0, "an operand");
  const size_t axis = axis_attr(q, first.rank());
  Dims dims = first.dims();
  int64_t length = 0;
  for (size_t index = 0; index < q.operand_count(); ++index) {
    const Tensor x = operand(q, index, "an operand");
    dims[axis] = kUnknownDim;
    require(x.dtype() == first.dtype() && may_equal(x.dims(), dims), "cannot join ", first, " and ",
            x, " along axis ", axis);
    for (size_t i = 0; i < dims.size(); ++i) dims[i] = better_known(dims[i], x.dims()[i]);
    length = add_dims(length, x.dims()[axis]);
  }
  dims[axis] = length;
  q.set_result(first.dtype(), dims);
  follow_concat(q, first.dtype(), dims);
}

struct Selection {
  Dims dims;
  Slice last{0, 0, 1};  // Of the last entry of `axes`, if its dimension is known.
};

// The starts are operand `bounds`, and the ends and steps follow them.
Selection select(const ShapeQuery& q, Tensor x, size_t bounds) {
  const Ints axes = q.op().ints_attr("axes");
  const AxisSet checked(axes, x.rank());
  const IntList starts = int_list(q, bounds, "starts", axes.size());
  const IntList ends = int_list(q, bounds + 1, "ends", axes.size());
  const IntList steps = int_list(q, bounds + 2, "steps", axes.size());
  Selection selection{x.dims()};
  for (size_t i = 0; i < axes.size(); ++i) {
    require(steps.values[i] != 0, "a step is zero in ", Ints(steps.values));
    int64_t& dim = selection.dims[axes[i]];
    if (dim != kUnknownDim && starts.knows(i) && ends.knows(i) && steps.knows(i)) {
      selection.last = resolve_slice(dim, starts.values[i], ends.values[i], steps.values[i]);
      dim = selection.last.count;
    } else {
      dim = kUnknownDim;
    }
  }
  return selection;
}

void slice_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const auto [dims, slice] = select(q, x, 1);
  q.set_result(x.dtype(), dims);
  if (const auto known = known_elements(q, 0); known && slice.count > 0) {
    Dims elements;
    for (int64_t i = 0; i < slice.count; ++i) {
      elements.push_back((*known)[slice.start + i * slice.step]);
    }
    set_known_elements(q, x.dtype(), dims, elements);
  }
}

void update_slice_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const Tensor update = operand_like(q, 1, "the update", x);
  const Dims dims = select(q, x, 2).dims;
  require(may_stretch(update.dims(), dims), "the update ", update,
          " does not broadcast to the slice ", AsShape{dims}, " of ", x);
  q.set_result(x.dtype(), x.dims());
}

// As long as the longest axis. Larger pads could cancel, and overflow in a kernel.
constexpr int64_t kLargestPad = int64_t{1} << 48;

void pad_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const IntList pads = int_list(q, 1, "pads", 2 * x.rank());
  for (size_t i = 0; i < pads.values.size(); ++i) {
    require(!pads.knows(i) || (pads.values[i] >= -kLargestPad && pads.values[i] <= kLargestPad),
            "the pads ", Ints(pads.values), " are too large");
  }
  if (const Tensor value = operand_like(q, 2, "the value", x))
    check_one_element(value, "the value");
  const std::string_view mode = q.op().string_attr("mode");
  Dims dims;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.dims()[axis];
    if (size == kUnknownDim || !pads.knows(axis) || !pads.knows(axis + x.rank())) {
      dims.push_back(kUnknownDim);
      continue;
    }
    const int64_t padded = pads.values[axis] + size + pads.values[axis + x.rank()];
    require(padded >= 0, "the pads ", Ints(pads.values), " crop more than there is of ", x);
    require(size > 0 || padded == 0 || mode == "constant", "mode ", mode,
            " has nothing to repeat on axis ", axis, " of ", x);
    dims.push_back(padded);
  }
  q.set_result(x.dtype(), dims);
}

}  // namespace

void add_slicing(Registrar& registrar) {
  registrar.add_op({.name = "tensor.concat",
                    .signature = "xs*; axis: int",
                    .doc = "Joins tensors that agree on every other axis.",
                    .shape_rule = concat_rule,
                    .gradient = rule(concat_gradient),
                    .samples = R"(
f32[2,3,4], f32[2,3,19], f32[2,3,1] {axis = 2}
f32[2,3,4], f32[2,0,4], f32[2,1,4] {axis = 1}
f32[0,2], f32[0,3] {axis = 1}
f32[3,2] {axis = 0}
i64[2], i64[0], i64[1] {axis = 0})"});
  registrar.add_op({.name = "tensor.slice",
                    .signature = "x, $starts, $ends, $steps; axes: ints",
                    .doc = "Python's slices: negative bounds count from the end, bounds clamp, and "
                           "steps may be negative.",
                    .shape_rule = slice_rule,
                    .gradient = rule(slice_gradient),
                    .samples = R"(
f32[4,5,19], i64[2] = [1, -17], i64[2] = [3, 100], i64[2] = [1, 1] {axes = [0, 2]}
f32[4,7], i64[2] = [5, 0], i64[2] = [0, 4], i64[2] = [-2, 3] {axes = [1, 0]}
f32[3,5], i64[1] = [-1], i64[1] = [-9223372036854775808], i64[1] = [-1] {axes = [1]}
f32[3,5], i64[1] = [1], i64[1] = [9223372036854775807], i64[1] = [9223372036854775807] {axes = [0]}
f32[3,5], i64[1] = [4], i64[1] = [2], i64[1] = [1] {axes = [1]}
f32[], i64[0] = [], i64[0] = [], i64[0] = [] {axes = []}
i64[4], i64[1] = [3], i64[1] = [0], i64[1] = [-2] {axes = [0]})"});
  registrar.add_op({.name = "tensor.update_slice",
                    .signature = "x, update, $starts, $ends, $steps; axes: ints",
                    .doc = "x with a slice replaced by the update, which broadcasts to it.",
                    .shape_rule = update_slice_rule,
                    .gradient = rule(update_slice_gradient),
                    .samples = R"(
f32[4,5,6], f32[4,2,6], i64[1] = [1], i64[1] = [3], i64[1] = [1] {axes = [1]}
f32[4,7], f32[3], i64[2] = [5, 0], i64[2] = [0, 4], i64[2] = [-2, 3] {axes = [1, 0]}
f32[3,5], f32[], i64[1] = [4], i64[1] = [2], i64[1] = [1] {axes = [1]}
i64[], i64[], i64[0] = [], i64[0] = [], i64[0] = [] {axes = []})"});
  registrar.add_op(
      {.name = "tensor.pad",
       .signature = R"(x, $pads, value?; mode: constant|reflect|edge|wrap = "constant")",
       .doc =
           "Extends axes by pads, which holds every start and then every end. Negative pads crop.",
       .shape_rule = pad_rule,
       .gradient = rule(pad_gradient),
       .samples = R"(
f32[2,3,4,5], i64[8] = [0, 1, 2, 0, 0, 2, 1, 0]
f32[3,4], i64[4] = [-1, 2, 1, -3], f32[] = [7]
f32[0,2], i64[4] = [1, 0, 1, 1], f32[] = [7]
f32[3,4], i64[4] = [2, 9, 1, 3] {mode = "reflect"}
f32[1,4], i64[4] = [2, -2, 1, 3] {mode = "reflect"}
f32[3,4], i64[4] = [2, 0, -1, 3] {mode = "edge"}
f32[3,4], i64[4] = [4, 1, 0, 6] {mode = "wrap"}
i64[], i64[0] = [])"});
}

}  // namespace oarlock::tensor
