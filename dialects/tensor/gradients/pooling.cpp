// Gradients of pooling and resizing. Each works on the spatial axes one after another.
#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

// Applies an operator to one spatial axis, given by its index, of a 1-D image.
using AlongAxis = std::function<Term(Term line, size_t index)>;

// For an operator that is linear. What it makes of the identity is its matrix, whatever its
// conventions at the edges.
Term linear_gradient(Term x, Term g, const AlongAxis& apply) {
  const int64_t last = std::ssize(x.dims()) - 1;
  for (const int64_t axis : spatial_axes(x)) {
    const Term places = iota(x.size(axis));
    const Term identity = equals(places.unsqueeze({0, 2}), places).cast(g.dtype());
    const Term matrix = apply(identity, axis - 1).squeeze({0});
    // The mean of an empty window is NaN, and depends on nothing.
    const Term weights = select(equals(matrix, matrix), matrix, 0);
    g = weights("matmul", {g.move_axis(axis, last - 1)}, {{"transpose_a", true}})
            .move_axis(last - 1, axis);
  }
  return g;
}

// Gives [output, tap]: the cells that each output of a spatial axis reads, in order. A cell may
// repeat, and an empty window reads the one past the end.
using CellsOf = std::function<Term(int64_t axis)>;

// The first of the largest cells of a window takes its gradient.
Term maximum_gradient(Term x, Term g, const CellsOf& cells_of) {
  const Dims axes = spatial_axes(x);
  std::vector<Term> images(x.rank()), sources(x.rank());
  Term pooled = x;
  for (int64_t axis = axes.back(); axis > 0; --axis) {
    Dims pads = Dims::filled(2 * x.rank(), 0);
    pads[x.rank() + axis] = 1;
    images[axis] = pooled("pad", {x.ints(pads)});
    const Term cells = cells_of(axis);
    const Term windows = images[axis]("gather", {cells}, {{"axis", axis}});
    const Term taps = windows("arg_reduce", {}, {{"kind", "max"}, {"axis", axis + 1}});
    const Term firsts =
        (iota(cells.size(0)) * cells.size(1)).unsqueeze(axis_range(1, std::ssize(x.dims()) - axis));
    const Term table = cells.reshape(cells.shape().reduce("prod", {0}));
    sources[axis] = table("gather", {firsts + taps}, {{"axis", 0}});
    pooled = images[axis]("gather_elements", {sources[axis]}, {{"axis", axis}});
  }
  for (const int64_t axis : axes) {
    g = images[axis]
            .filled(0)("scatter_elements", {sources[axis], g}, {{"axis", axis}, {"reduce", "add"}})
            .slice(axis, 0, -1);
  }
  return g;
}

Attrs window_along(Op op, size_t index) {
  Attrs attrs = attrs_of(op);
  for (const char* name : {"kernel", "strides", "dilations"})
    attrs.push_back({name, Dims{op.ints_attr(name)[index]}});
  const Ints pads = op.ints_attr("pads");
  if (!op.bool_attr("same"))
    attrs.push_back({"pads", Dims{pads[index], pads[index + pads.size() / 2]}});
  return attrs;
}

Term window_cells(Op op, Term x, Term g, int64_t axis) {
  const auto entry = [&](const char* name) { return x.ints({op.ints_attr(name)[axis - 1]}); };
  const Term before =
      padding_of(op, x, x.ints(op.ints_attr("kernel"))).starts.slice(0, axis - 1, axis);
  const Term starts = iota(g.size(axis)) * entry("strides") - before;
  const Term cells = starts.unsqueeze({1}) + iota(entry("kernel")) * entry("dilations");
  const Term inside = (0 <= cells) & (cells < x.size(axis));
  return select(inside, cells, select(inside, cells, x.size(axis)).reduce("min", {1}));
}

Term adaptive_cells(Term inputs, Term outputs) {
  const Term places = iota(outputs).unsqueeze({1}), divisor = maximum(outputs, 1);
  const Term last = ((places + 1) * inputs - 1) / divisor;
  return minimum(places * inputs / divisor + iota(inputs / divisor + 2), last);
}

}  // namespace

void pool_gradient(Backward& b) {
  b.give(0, [&] { return b.x()("pool_gradient", {b.g()}, attrs_of(b.op())); });
}

Values decompose_pool_gradient(Builder& builder, Op op) {
  const DType stored = op.operand(0).dtype();
  const Term x(builder, op.operand(0));
  const Term g = Term(builder, op.operand(1)).cast(stored == DType::kF64 ? stored : DType::kF32);
  const Term spread =
      op.string_attr("kind") == "max"
          ? maximum_gradient(x.cast(g.dtype()), g,
                             [&](int64_t axis) { return window_cells(op, x, g, axis); })
          : linear_gradient(x, g, [&](Term line, size_t index) {
              return line("pool", {}, window_along(op, index));
            });
  return {spread.cast(stored).reshape(x.shape())};
}

void adaptive_pool_gradient(Backward& b) {
  const Term x = b.x(), g = b.g();
  b.give(0, [&] {
    if (b.op().string_attr("kind") == "max") {
      return maximum_gradient(
          x, g, [&](int64_t axis) { return adaptive_cells(x.size(axis), g.size(axis)); });
    }
    return linear_gradient(x, g, [&](Term line, size_t index) {
      return line("adaptive_pool", {g.size(static_cast<int64_t>(index) + 1)}, attrs_of(b.op()));
    });
  });
}

void resize_gradient(Backward& b) {
  const Floats scales = b.op().floats_attr("scales");
  b.give(0, [&] {
    return linear_gradient(b.x(), b.g(), [&](Term line, size_t index) {
      Attrs attrs = attrs_of(b.op());
      if (!scales.empty()) attrs.push_back({"scales", scales.subspan(index, 1)});
      return line("resize", {b.g().size(static_cast<int64_t>(index) + 1)}, attrs);
    });
  });
}

}  // namespace oarlock::tensor
