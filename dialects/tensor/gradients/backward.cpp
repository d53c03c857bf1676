#include "gradients/backward.hpp"

#include <algorithm>

namespace oarlock::tensor {
namespace {

// Whether `x` has size 1 on `axis` is known only in a run. Split in two, the axis has a first part
// of the gradient's size if so, and else of size 1.
Term sum_if_stretched(Term gradient, Term x, const Dims& axes) {
  const Term own = x.shape();
  Dims picks, added;
  for (int64_t axis = 0; axis < std::ssize(x.dims()); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      added.push_back(std::ssize(picks));
      picks.push_back(std::ssize(x.dims()) + axis);
    }
    picks.push_back(axis);
  }
  const Term sizes = concat({own, gradient.shape() / maximum(own, 1)});
  return gradient.reshape(sizes("gather", {x.ints(picks)}, {{"axis", 0}}))
      .reduce("sum", added, false);
}

}  // namespace

Term sum_to(Term gradient, Term x, const std::vector<Dims>& others) {
  const int64_t rank = std::ssize(x.dims()), extra = std::ssize(gradient.dims()) - rank;
  Dims summed = axis_range(0, extra), doubtful;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto is_wider = [&](const Dims& other) {
      const int64_t place = axis + std::ssize(other) - rank;
      return place >= 0 && other[place] != 1;
    };
    if (std::ranges::none_of(others, is_wider)) continue;
    if (x.dim(axis) == 1) summed.push_back(extra + axis);
    if (x.dim(axis) == kUnknownDim) doubtful.push_back(axis);
  }
  gradient = std::ssize(summed) == extra
                 ? gradient.reduce("sum", summed, false)
                 : gradient.reduce("sum", summed).squeeze(axis_range(0, extra));
  if (doubtful.empty()) return gradient;
  if (x.rank() + doubtful.size() <= kMaxRank) return sum_if_stretched(gradient, x, doubtful);
  // No room for more axes, so one at a time, with its neighbours merged.
  for (const int64_t axis : doubtful) {
    const auto product = [&](int64_t first, int64_t end) {
      return gradient.sizes(axis_range(first, end)).reduce("prod", {0});
    };
    const Term size = x.size(axis);
    const Term split = concat(
        {product(0, axis), gradient.size(axis) / maximum(size, 1), size, product(axis + 1, rank)});
    const Term shape = concat(
        {gradient.sizes(axis_range(0, axis)), size, gradient.sizes(axis_range(axis + 1, rank))});
    gradient = gradient.reshape(split).reduce("sum", {1}).reshape(shape);
  }
  return gradient;
}

void Backward::give_summed(size_t index, const std::function<Term()>& build) {
  give(index, [&] {
    std::vector<Dims> others;
    for (const Value other : op().operands()) {
      if (other != operand(index)) others.emplace_back(other.dims());
    }
    return sum_to(build(), x(index), others);
  });
}

GradientRule rule(void (*steps)(Backward&)) {
  return [steps](Builder& builder, GradientQuery& query) {
    Backward backward(builder, query);
    steps(backward);
  };
}

GradientRule rule(Derivative derivative) {
  return [derivative](Builder& builder, GradientQuery& query) {
    Backward b(builder, query);
    b.give(0, [&] { return derivative(b.g(), b.x(), b.y()); });
  };
}

}  // namespace oarlock::tensor
