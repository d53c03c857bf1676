// Operators that read or write the elements that indices name.
#include "checks.hpp"
#include "gradients/rules.hpp"
#include "known_elements.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

Tensor indices_of(const ShapeQuery& q) { return operand(q, 1, "indices", Accepts::kIndices); }

void follow_gather(ShapeQuery& q, DType dtype, Ints dims) {
  const auto source = known_elements(q, 0);
  auto elements = known_elements(q, 1);
  if (!source || !elements) return;
  const auto size = static_cast<int64_t>(source->size());
  for (int64_t& index : *elements) {
    index = index >= -size && index < size ? (*source)[(index + size) % size] : kUnknownElement;
  }
  set_known_elements(q, dtype, dims, *elements);
}

void gather_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  const size_t axis = axis_attr(q, x.rank());
  Dims dims = x.dims().first(axis);
  dims.append(indices_of(q).dims());
  dims.append(x.dims().subspan(axis + 1));
  q.set_result(x.dtype(), dims);
  follow_gather(q, x.dtype(), dims);
}

// The shape of the elements that gather_elements reads and scatter_elements writes.
Dims addressed_elements(const ShapeQuery& q, Tensor x) {
  const Tensor indices = indices_of(q);
  const size_t axis = axis_attr(q, x.rank());
  check_rank(indices, "indices", x.rank(), x.rank());
  for (size_t other = 0; other < x.rank(); ++other) {
    const int64_t size = x.dims()[other];
    require(other == axis || size == kUnknownDim || indices.dims()[other] <= size, "the indices ",
            indices, " are larger than ", x, " on axis ", other);
  }
  return indices.dims();
}

// The same for gather_nd and scatter_nd.
Dims addressed_blocks(const ShapeQuery& q, Tensor x) {
  const Tensor indices = indices_of(q);
  check_rank(indices, "indices", 1);
  const int64_t depth = indices.dim(-1);
  require(depth != kUnknownDim, "the last dimension of the indices ", indices,
          " decides a rank, so it must be known before a run");
  require(depth <= static_cast<int64_t>(x.rank()), "the indices ", indices,
          " address more axes than there are in ", x);
  Dims dims = indices.dims().first(indices.rank() - 1);
  dims.append(x.dims().subspan(depth));
  return dims;
}

using Addressed = Dims (*)(const ShapeQuery&, Tensor);

template <Addressed kAddressed>
void reading_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x");
  q.set_result(x.dtype(), kAddressed(q, x));
}

template <Addressed kAddressed>
void writing_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kReals);
  check_operand(q, 2, "updates", x, kAddressed(q, x));
  q.set_result(x.dtype(), x.dims());
}

void nonzero_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", Accepts::kReals);
  q.set_result(DType::kI64, {kUnknownDim, static_cast<int64_t>(x.rank())});
}

}  // namespace

void add_indexing(Registrar& registrar) {
  registrar.add_op({.name = "tensor.gather",
                    .signature = "x, indices; axis: int",
                    .doc = "Picks entries along an axis, which the axes of the indices replace.",
                    .shape_rule = gather_rule,
                    .gradient = rule(gather_gradient),
                    .samples = R"(
f32[7,19], i64[2,3] in (-7, 7) {axis = 0}
f32[2,5,3], i32[4] in (-5, 5) {axis = 1}
f32[2,5], i64[] = [-1] {axis = 1}
f32[3,2], i64[0] {axis = 0}
i64[4], i64[2] = [3, -4] {axis = 0})"});
  registrar.add_op({.name = "tensor.gather_elements",
                    .signature = "x, indices; axis: int",
                    .doc = "For each index, the element of x at its position, but at that index on "
                           "the axis.",
                    .shape_rule = reading_rule<addressed_elements>,
                    .gradient = rule(indexed_read_gradient),
                    .samples = R"(
f32[3,5,4], i64[3,7,4] in (-5, 5) {axis = 1}
f32[4,5], i32[2,3] in (0, 5) {axis = 1}
f32[4,5], i64[0,5] {axis = 0})"});
  registrar.add_op({.name = "tensor.gather_nd",
                    .signature = "x, indices",
                    .doc = "The last axis of the indices addresses the leading axes of x.",
                    .shape_rule = reading_rule<addressed_blocks>,
                    .gradient = rule(indexed_read_gradient),
                    .samples = R"(
f32[3,4,5], i64[2,6,2] in (-3, 3)
f32[3,4], i32[2] = [2, -1]
f32[3,4], i64[2,0]
f32[3,4], i64[0,1])"});
  registrar.add_op(
      {.name = "tensor.scatter_elements",
       .signature = R"(x, indices, updates; axis: int, reduce: none|add|mul|min|max = "none")",
       .doc = "x with the updates written, in order, where gather_elements would read.",
       .shape_rule = writing_rule<addressed_elements>,
       .gradient = rule(indexed_write_gradient),
       .samples = R"(
f32[3,5,4], i64[3,7,4] in (-5, 5), f32[3,7,4] {axis = 1}
f32[4,5], i32[6,3] in (0, 4), f32[6,3] {axis = 0, reduce = "add"}
f32[4,5], i64[4,3] in (0, 5), f32[4,3] {axis = 1, reduce = "mul"}
f32[4,5], i64[4,6] in (0, 5), f32[4,6] {axis = 1, reduce = "min"}
i64[5], i64[9] in (0, 5), i64[9] {axis = 0, reduce = "max"}
f32[4,5], i64[0,5], f32[0,5] {axis = 0})"});
  registrar.add_op({.name = "tensor.scatter_nd",
                    .signature = R"(x, indices, updates; reduce: none|add|mul|min|max = "none")",
                    .doc = "x with the updates written, in order, where gather_nd would read.",
                    .shape_rule = writing_rule<addressed_blocks>,
                    .gradient = rule(indexed_write_gradient),
                    .samples = R"(
f32[3,4,5], i64[2,6,2] in (-3, 3), f32[2,6,5]
f32[3,4], i32[7,1] in (0, 3), f32[7,4] {reduce = "add"}
f32[3,4], i64[2] = [2, -1], f32[] {reduce = "mul"}
f32[3], i64[2,0], f32[2,3] {reduce = "max"}
f32[3,4], i64[0,1], f32[0,4] {reduce = "min"})"});
  registrar.add_op({.name = "tensor.nonzero",
                    .signature = "x -> ~indices",
                    .doc = "The positions of the elements that are not zero, as i64[count, rank].",
                    .shape_rule = nonzero_rule,
                    .samples = R"(
bool[3,4,5]
f32[2,2] = [0, nan, -1, 0]
f32[3] = [0, 0, 0]
f32[0,2]
i64[] = [3])"});
}

}  // namespace oarlock::tensor
