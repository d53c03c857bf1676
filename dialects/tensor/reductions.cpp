// Operators that combine or rank the elements along axes.
#include <algorithm>

#include "checks.hpp"
#include "gradients/rules.hpp"
#include "known_elements.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

Dims reduced_dims(const ShapeQuery& q, Tensor x, Ints axes) {
  const AxisSet reduced(axes, x.rank());
  const bool keep_dims = q.op().bool_attr("keep_dims");
  Dims dims;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced.contains(axis)) {
      dims.push_back(x.dims()[axis]);
    } else if (keep_dims) {
      dims.push_back(1);
    }
  }
  return dims;
}

// The product of part of a shape is how a flattened dimension is found.
void follow_product(ShapeQuery& q, DType dtype, Ints dims) {
  const auto factors = known_elements(q, 0);
  if (!factors) return;
  int64_t product = 1;
  for (const int64_t factor : *factors) {
    if (factor == kUnknownElement || __builtin_mul_overflow(product, factor, &product)) return;
  }
  set_known_elements(q, dtype, dims, {product});
}

void reduce_rule(ShapeQuery& q) {
  const std::string_view kind = q.op().string_attr("kind");
  const bool orders = kind == "min" || kind == "max";
  const Tensor x = operand(q, 0, "x", orders ? Accepts::kReals : Accepts::kNumbers);
  const Ints axes = q.op().ints_attr("axes");
  require(std::is_sorted(axes.begin(), axes.end()), "the axes ", axes, " are not sorted");
  const Dims dims = reduced_dims(q, x, axes);
  q.set_result(x.dtype(), dims);
  if (kind == "prod" && !axes.empty()) follow_product(q, x.dtype(), dims);
}

void arg_reduce_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kReals);
  const auto axis = static_cast<int64_t>(axis_attr(q, x.rank()));
  require(x.dim(axis) != 0, "axis ", axis, " of ", x, " is empty");
  q.set_result(DType::kI64, reduced_dims(q, x, {&axis, 1}));
}

void scan_rule(ShapeQuery& q) {
  like_operand<Accepts::kNumbers>(q);
  axis_attr(q, q.operand(0).rank());
}

void top_k_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kReals);
  const size_t axis = axis_attr(q, x.rank());
  const Tensor k = operand(q, 1, "k");
  require(k.dtype() == DType::kI64, "k must hold i64, but is ", k);
  check_one_element(k, "k");
  const int64_t count = q.has_ints(1) ? q.ints(1)[0] : kUnknownElement;
  Dims dims = x.dims();
  if (k.data() || count != kUnknownElement) {
    require(count >= 0 && (dims[axis] == kUnknownDim || count <= dims[axis]), "cannot take ", count,
            " elements from axis ", axis, " of ", x);
    dims[axis] = count;
  } else {
    dims[axis] = kUnknownDim;
  }
  q.set_result(0, x.dtype(), dims);
  q.set_result(1, DType::kI64, dims);
}

}  // namespace

void add_reductions(Registrar& registrar) {
  registrar.add_op(
      {.name = "tensor.reduce",
       .signature = "x; kind: sum|mean|prod|min|max, axes: ints, keep_dims: bool = false",
       .doc = "Combines the elements along sorted axes. With no axes it is the identity.",
       .shape_rule = reduce_rule,
       .gradient = rule(reduce_gradient),
       .samples = R"(
f32[2,5,7,19] {kind = "mean", axes = [1, 2], keep_dims = true}
f32[3,4,37] {kind = "sum", axes = [2]}
f32[3,4,5] {kind = "max", axes = [0, 2]}
f32[3,4] {kind = "prod", axes = [0, 1]}
f32[2,3] = [1, nan, 2, -inf, 4, 5] {kind = "min", axes = [1]}
f32[2,3] {kind = "sum", axes = []}
f32[] {kind = "mean", axes = []}
f32[2,0] {kind = "sum", axes = [1]}
f32[2,0] {kind = "mean", axes = [1]}
f32[2,0] {kind = "max", axes = [1]}
i64[3] {kind = "prod", axes = [0], keep_dims = true}
i32[4,3] {kind = "mean", axes = [1]}
bool[5,2] {kind = "min", axes = [1]}
bool[5,0] {kind = "max", axes = [1]})"});
  registrar.add_op({.name = "tensor.arg_reduce",
                    .signature = "x; kind: min|max, axis: int, keep_dims: bool = false",
                    .doc = "The first index of the least or greatest element, or of a NaN, as i64.",
                    .shape_rule = arg_reduce_rule,
                    .samples = R"(
f32[2,3,37] {kind = "max", axis = 2}
f32[4,5,3] {kind = "min", axis = 1, keep_dims = true}
f32[2,4] = [1, nan, 5, nan, -inf, -inf, -inf, -inf] {kind = "max", axis = 1}
f32[0,3] {kind = "min", axis = 1}
i32[20] in (0, 3) {kind = "max", axis = 0})"});
  registrar.add_op(
      {.name = "tensor.scan",
       .signature = "x; kind: sum|prod, axis: int, exclusive: bool = false, reverse: bool = false",
       .doc = "The running sum or product. An exclusive one leaves each element itself out.",
       .shape_rule = scan_rule,
       .gradient = rule(scan_gradient),
       .samples = R"(
f32[2,5,3] {kind = "sum", axis = 1}
f32[2,5] {kind = "prod", axis = 1, exclusive = true}
f32[4,3] {kind = "prod", axis = 0, reverse = true}
f32[3,0] {kind = "sum", axis = 1}
i64[6] {kind = "sum", axis = 0, exclusive = true, reverse = true})"});
  registrar.add_op({.name = "tensor.top_k",
                    .signature = "x, $k; axis: int, largest: bool = true -> values, indices",
                    .doc = "The k largest or smallest, sorted and stable. NaN is the largest.",
                    .shape_rule = top_k_rule,
                    .gradient = rule(top_k_gradient),
                    .samples = R"(
f32[2,3,37], i64[1] = [5] {axis = 2}
f32[6,3], i64[1] = [6] {axis = 0, largest = false}
f32[5] = [1, nan, inf, 1, nan], i64[] = [4] {axis = 0}
f32[2,3], i64[1] = [0] {axis = 1}
i32[20] in (0, 3), i64[1] = [9] {axis = 0})"});
}

}  // namespace oarlock::tensor
