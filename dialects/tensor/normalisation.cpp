// Softmax and the norms. Each decomposes into reductions and arithmetic.
#include "checks.hpp"
#include "emitter.hpp"
#include "gradients/rules.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

Value reduce(Emitter& emit, Value x, const char* kind, const Dims& axes) {
  return emit("reduce", {x}, {{"kind", kind}, {"axes", axes}, {"keep_dims", true}});
}

Value standardise(Emitter& emit, Value x, const Dims& axes) {
  const Value centred = emit("sub", {x, reduce(emit, x, "mean", axes)});
  const Value variance = reduce(emit, emit("mul", {centred, centred}), "mean", axes);
  const Value epsilon = emit.number(emit.op().float_attr("epsilon"));
  return emit("div", {centred, emit("sqrt", {emit("add", {variance, epsilon})})});
}

Value scale_and_shift(Emitter& emit, Value x) {
  if (const Value scale = emit.operand(1)) x = emit("mul", {x, scale});
  if (const Value bias = emit.operand(2)) x = emit("add", {x, bias});
  return x;
}

void softmax_rule(ShapeQuery& q) {
  like_operand<Accepts::kFloats>(q);
  axis_attr(q, q.operand(0).rank());
}

Value softmax_steps(Emitter& emit, Value x) {
  const Dims axes{emit.op().int_attr("axis")};
  const Value shifted = emit("sub", {x, reduce(emit, x, "max", axes)});
  const Value powers = emit("exp", {shifted});
  const Value total = reduce(emit, powers, "sum", axes);
  return emit.op().bool_attr("log") ? emit("sub", {shifted, emit("log", {total})})
                                    : emit("div", {powers, total});
}

// The scale and the bias have the shape of the axes of x from `first_axis` on.
void set_norm_result(ShapeQuery& q, Tensor x, size_t first_axis) {
  Dims dims = x.dims();
  for (const size_t index : {1, 2}) {
    check_operand(q, index, index == 1 ? "the scale" : "the bias", x,
                  Ints(dims).subspan(first_axis));
    if (const Tensor weights = q.operand(index)) {
      for (size_t axis = first_axis; axis < x.rank(); ++axis) {
        dims[axis] = better_known(dims[axis], weights.dims()[axis - first_axis]);
      }
    }
  }
  q.set_result(x.dtype(), dims);
}

void layer_norm_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kFloats);
  set_norm_result(q, x, axis_attr(q, x.rank()));
}

Value layer_norm_steps(Emitter& emit, Value x) {
  Dims axes;
  for (int64_t axis = emit.op().int_attr("axis"); axis < static_cast<int64_t>(x.rank()); ++axis) {
    axes.push_back(axis);
  }
  return scale_and_shift(emit, standardise(emit, x, axes));
}

void group_norm_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kFloats);
  check_rank(x, "x", 2);
  const int64_t groups = q.op().int_attr("groups");
  require(groups > 0 && (x.dim(-1) == kUnknownDim || x.dim(-1) % groups == 0), "the channels of ",
          x, " do not divide into ", groups, " groups");
  set_norm_result(q, x, x.rank() - 1);
}

Value group_norm_steps(Emitter& emit, Value x) {
  const Attrs first_axis{{"axis", 0}};
  Dims leading;
  while (leading.size() + 1 < x.rank()) leading.push_back(static_cast<int64_t>(leading.size()));
  const Value shape = emit("shape", {x});
  const Value groups = emit.ints({emit.op().int_attr("groups")});
  const Value width = emit("div", {emit("gather", {shape, emit.ints({-1})}, first_axis), groups});
  const Value split =
      emit("concat", {emit("gather", {shape, emit.ints(leading)}, first_axis), groups, width},
           first_axis);

  Dims axes = Ints(leading).subspan(1);
  axes.push_back(static_cast<int64_t>(x.rank()));
  const Value standard = standardise(emit, emit("reshape", {x, split}), axes);
  return scale_and_shift(emit, emit("reshape", {standard, shape}));
}

}  // namespace

void add_normalisation(Registrar& registrar) {
  registrar.add_op({.name = "tensor.softmax",
                    .signature = "x; axis: int, log: bool = false",
                    .doc = "exp(x) over its sum along the axis, or the logarithm of that.",
                    .shape_rule = softmax_rule,
                    .lower = decompose(softmax_steps),
                    .gradient = rule(softmax_gradient),
                    .samples = R"(
f32[2,3,37] in (-6, 6) {axis = 2}
f32[2,5,19] {axis = 1}
f32[3,19] in (-6, 6) {axis = 1, log = true}
f32[2,3] = [1000, 1001, -inf, -1000, -1001, -1002] {axis = 1}
f32[2,0] {axis = 1})"});
  registrar.add_op({.name = "tensor.layer_norm",
                    .signature = "x, scale?, bias?; axis: int, epsilon: float",
                    .doc = "Gives mean 0 and variance 1 over the axis and all later ones, then "
                           "scales and shifts.",
                    .shape_rule = layer_norm_rule,
                    .lower = decompose(layer_norm_steps),
                    .gradient = rule(layer_norm_gradient),
                    .samples = R"(
f32[2,3,37], f32[37], f32[37] {axis = 2, epsilon = 1e-5}
f32[2,3,4], none, f32[3,4] {axis = 1, epsilon = 0.1}
f32[3,19] in (2, 6) {axis = 0, epsilon = 1e-5}
f32[0,4], f32[4] {axis = 1, epsilon = 1e-5})"});
  registrar.add_op({.name = "tensor.group_norm",
                    .signature = "x, scale?, bias?; groups: int, epsilon: float",
                    .doc = "Gives each group of channels of each image mean 0 and variance 1, then "
                           "scales and shifts each channel.",
                    .shape_rule = group_norm_rule,
                    .lower = decompose(group_norm_steps),
                    .samples = R"(
f32[2,3,4,6], f32[6], f32[6] {groups = 2, epsilon = 1e-5}
f32[2,7,19], f32[19] {groups = 19, epsilon = 0.1}
f32[3,8] {groups = 1, epsilon = 1e-5}
f32[0,3,4] {groups = 2, epsilon = 1e-5})"});
}

}  // namespace oarlock::tensor
