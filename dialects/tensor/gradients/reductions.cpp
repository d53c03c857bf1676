// Gradients of reductions and normalisations.
#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

Term scan(Term x, const char* kind, int64_t axis, bool exclusive, bool reverse) {
  return x("scan", {},
           {{"kind", kind}, {"axis", axis}, {"exclusive", exclusive}, {"reverse", reverse}});
}

// For each element the product of all the others, with no division that a zero could spoil.
Term product_of_others(Term x, const Dims& axes) {
  Term others = x.number(1);
  for (const int64_t axis : axes) {
    others = others * scan(x, "prod", axis, true, false) * scan(x, "prod", axis, true, true);
    x = x.reduce("prod", {axis});
  }
  return others;
}

}  // namespace

void reduce_gradient(Backward& b) {
  const std::string_view kind = b.op().string_attr("kind");
  const Dims axes = b.op().ints_attr("axes");
  const auto with_axes = [&](Term reduced) {
    return b.op().bool_attr("keep_dims") ? reduced : reduced.unsqueeze(axes);
  };
  b.give(0, [&] {
    const Term x = b.x(), g = with_axes(b.g());
    if (kind == "sum") return g.broadcast(x.shape());
    if (kind == "prod") return g * product_of_others(x, axes);
    if (kind == "mean") {
      // A count may be beyond the range of a 16-bit float.
      const DType wide = g.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
      const Term count = maximum(x.sizes(axes).reduce("prod", {0}, false), 1).cast(wide);
      return (g.cast(wide) / count).cast(g.dtype()).broadcast(x.shape());
    }
    const Term winners = equals(x, with_axes(b.y())).cast(g.dtype());
    return winners * g / winners.reduce("sum", axes);
  });
}

void scan_gradient(Backward& b) {
  const int64_t axis = b.op().int_attr("axis");
  const bool exclusive = b.op().bool_attr("exclusive"), reverse = b.op().bool_attr("reverse");
  const auto sum_of_later = [&](Term terms) {
    return scan(terms, "sum", axis, exclusive, !reverse);
  };
  b.give(0, [&] {
    if (b.op().string_attr("kind") == "sum") return sum_of_later(b.g());
    // Dividing an element out fails only at the first zero, which is multiplied out instead.
    const Term x = b.x(), is_zero = equals(x, 0);
    const Term is_first =
        is_zero & equals(scan(is_zero.cast(x.dtype()), "sum", axis, true, reverse), 0);
    const Term without_first = scan(select(is_first, 1, x), "prod", axis, exclusive, reverse);
    return select(is_first, sum_of_later(b.g() * without_first),
                  sum_of_later(b.g() * b.y()) / select(is_zero, 1, x));
  });
}

void top_k_gradient(Backward& b) {
  b.give(0, [&] {
    return b.x().filled(0)("scatter_elements", {b.y(1), b.g()},
                           {{"axis", b.op().attr("axis")}, {"reduce", "add"}});
  });
}

void softmax_gradient(Backward& b) {
  const Dims axes{b.op().int_attr("axis")};
  const Term g = b.g(), y = b.y();
  b.give(0, [&] {
    return b.op().bool_attr("log") ? g - y("exp") * g.reduce("sum", axes)
                                   : y * (g - (g * y).reduce("sum", axes));
  });
}

void layer_norm_gradient(Backward& b) {
  const int64_t first = b.op().int_attr("axis");
  const Dims leading = axis_range(0, first), axes = axis_range(first, std::ssize(b.x().dims()));
  const DType stored = b.g().dtype(), wide = stored == DType::kF64 ? stored : DType::kF32;
  const Term x = b.x().cast(wide), g = b.g().cast(wide);
  const Term centred = x - x.reduce("mean", axes);
  const Term deviation =
      ((centred * centred).reduce("mean", axes) + b.op().float_attr("epsilon"))("sqrt");
  const Term standard = centred / deviation;
  b.give(0, [&] {
    const Term scaled = b.x(1) ? g * b.x(1).cast(wide) : g;
    const Term along = standard * (scaled * standard).reduce("mean", axes);
    return ((scaled - scaled.reduce("mean", axes) - along) / deviation).cast(stored);
  });
  b.give(1, [&] { return (g * standard).reduce("sum", leading, false).cast(stored); });
  b.give(2, [&] { return b.g().reduce("sum", leading, false); });
}

}  // namespace oarlock::tensor
