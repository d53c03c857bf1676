// The gradient of grid_sample, corner by corner of the cell that each point lies in.
#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

// The points' coordinates on one axis, in pixels. All have the shape [N, out..., 1].
struct Coordinates {
  Coordinates(Op op, Term normalised, Term pixels) : size(pixels.cast(normalised.dtype())) {
    const bool align_corners = op.bool_attr("align_corners");
    const std::string_view padding = op.string_attr("padding");
    const double low = align_corners ? 0 : -0.5;
    const Term span = align_corners ? size - 1 : size;
    slope = span / 2;
    source = (normalised + 1) * slope + low;
    if (padding == "reflection") {
      const Term phase = (source - low)("mod", {maximum(span * 2, 1)});
      slope = select(phase <= span, slope, -slope);
      source = select(phase <= span, phase, span * 2 - phase) + low;
    }
    if (padding != "zeros") {
      slope = select((0 < source) & (source < size - 1), slope, 0);
      source = minimum(maximum(source, 0), size - 1);
    }
  }

  Term size;
  Term source;
  Term slope;  // Of the source against the grid.
};

}  // namespace

void grid_sample_gradient(Backward& b) {
  const Term x = b.x(), grid = b.x(1), g = b.g();
  const bool nearest = b.op().string_attr("kind") == "nearest";
  const int64_t last = std::ssize(x.dims()) - 1, count = last - 1;
  std::vector<Coordinates> axes;
  for (int64_t axis = 1; axis < last; ++axis)
    axes.emplace_back(b.op(), grid("gather", {x.ints({count - axis})}, {{"axis", last}}),
                      x.size(axis));
  const Term images =
      iota(grid.size(0)).unsqueeze(axis_range(1, last + 1)).broadcast(axes[0].source.shape());

  Term x_gradient = x.filled(0);
  std::vector<Term> grid_gradients(count, axes[0].source.filled(0));
  for (int corner = 0; corner < (nearest ? 1 : 1 << count); ++corner) {
    std::vector<Term> indices{images}, weights, slopes;
    for (int64_t i = 0; i < count; ++i) {
      const Coordinates& axis = axes[i];
      const bool is_upper = (corner >> i & 1) != 0;
      const Term lower = axis.source(nearest ? "round" : "floor");
      const Term cell = is_upper ? lower + 1 : lower, inside = (0 <= cell) & (cell < axis.size);
      const Term weight = nearest    ? g.number(1)
                          : is_upper ? axis.source - lower
                                     : lower + 1 - axis.source;
      indices.push_back(select(inside, cell, 0).cast(DType::kI64));
      weights.push_back(select(inside, weight, 0));
      slopes.push_back(select(inside, is_upper ? axis.slope : -axis.slope, 0));
    }
    const auto weighted = [&](Term term, int64_t left_out) {
      for (int64_t i = 0; i < count; ++i) term = i == left_out ? term : term * weights[i];
      return term;
    };
    const Term pixels = concat(indices, last);
    x_gradient = x_gradient("scatter_nd", {pixels, weighted(g, -1)}, {{"reduce", "add"}});
    if (nearest) continue;
    const Term overlap = (x("gather_nd", {pixels}) * g).reduce("sum", {last});
    for (int64_t i = 0; i < count; ++i) {
      Term& total = grid_gradients[count - 1 - i];
      total = total + weighted(overlap * slopes[i], i);
    }
  }
  b.give(0, [&] { return x_gradient; });
  b.give(1, [&] { return concat(grid_gradients, last); });
}

}  // namespace oarlock::tensor
