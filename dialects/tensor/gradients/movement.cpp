// Gradients of the operators that move elements.
#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

// Adds each entry of `g` to the place on `axis` that `indices` took it from, in zeros of `shape`.
Term scatter_along(Term g, Term indices, int64_t axis, Term shape) {
  const int64_t index_rank = std::ssize(indices.dims()), rank = shape.dim(0);
  Dims indices_first = axis_range(axis, axis + index_rank);
  indices_first.append(axis_range(0, axis));
  indices_first.append(axis_range(axis + index_rank, std::ssize(g.dims())));
  Dims axis_first = axis_range(0, rank);
  axis_first.erase(axis);
  axis_first.insert(0, axis);
  const Term zeros = g.number(0).broadcast(shape("gather", {g.ints(axis_first)}, {{"axis", 0}}));
  return zeros("scatter_nd", {indices.unsqueeze({index_rank}), g.transpose(indices_first)},
               {{"reduce", "add"}})
      .move_axis(0, axis);
}

// The places that an operation's indices name, element by element or in blocks.
class Places {
 public:
  explicit Places(const Backward& b) : indices_(b.x(1)), axis_(b.op().attr("axis")) {}

  Term read(Term x) const {
    return x(axis_ ? "gather_elements" : "gather_nd", {indices_}, {{"axis", axis_}});
  }
  Term write(Term x, Term updates, const char* reduce) const {
    return x(axis_ ? "scatter_elements" : "scatter_nd", {indices_, updates},
             {{"axis", axis_}, {"reduce", reduce}});
  }

 private:
  Term indices_;
  Attr axis_;
};

// Only the last update of a place reaches the result.
void overwriting_gradient(Backward& b, const Places& places) {
  const Term g = b.g(), updates = b.x(2);
  b.give(0, [&] { return places.write(g, updates.filled(0), "none"); });
  b.give(2, [&] {
    const Term turns = iota(updates.shape().reduce("prod", {0})).reshape(updates.shape());
    const Term last = places.write(turns.number(0).broadcast(g.shape()), turns, "none");
    return select(equals(places.read(last), turns), places.read(g), 0);
  });
}

void multiplying_gradient(Backward& b, const Places& places) {
  const Term g = b.g(), updates = b.x(2);
  b.give(0, [&] { return places.write(g, updates, "mul"); });
  b.give(2, [&] {
    const Term is_zero = equals(updates, 0), zeros = is_zero.cast(g.dtype());
    const Term divisors = select(is_zero, 1, updates);
    const Term others = places.read(places.write(g * b.x(), divisors, "mul")) / divisors;
    return select(equals(places.read(places.write(g.filled(0), zeros, "add")), zeros), others, 0);
  });
}

// All that equal the result share its gradient.
void extreme_gradient(Backward& b, const Places& places) {
  const Term kept = equals(b.x(), b.y()).cast(b.g().dtype());
  const Term taken = equals(b.x(2), places.read(b.y())).cast(b.g().dtype());
  const Term share = b.g() / places.write(kept, taken, "add");
  b.give(0, [&] { return share * kept; });
  b.give(2, [&] { return places.read(share) * taken; });
}

}  // namespace

void squeeze_gradient(Backward& b) {
  b.give(0, [&] { return b.g().unsqueeze(b.op().ints_attr("axes")); });
}

void unsqueeze_gradient(Backward& b) {
  b.give(0, [&] { return b.g().squeeze(b.op().ints_attr("axes")); });
}

void transpose_gradient(Backward& b) {
  const Ints perm = b.op().ints_attr("perm");
  Dims inverse = perm;
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  b.give(0, [&] { return b.g().transpose(inverse); });
}

void broadcast_gradient(Backward& b) {
  const Ints known = b.x(1).known();
  const Dims target = known.empty() ? Dims::filled(b.x(1).dim(0), kUnknownDim) : Dims(known);
  b.give(0, [&] { return sum_to(b.g(), b.x(), {target}); });
}

void concat_gradient(Backward& b) {
  const int64_t axis = b.op().int_attr("axis");
  Term start = b.g().ints({0});
  for (size_t index = 0; index < b.op().operands().size(); ++index) {
    const Term end = start + b.x(index).size(axis);
    b.give(index, [&] { return b.g().slice({axis}, start, end); });
    start = end;
  }
}

void slice_gradient(Backward& b) {
  b.give(0, [&] {
    return b.x().filled(0)("update_slice", {b.g(), b.x(1), b.x(2), b.x(3)}, attrs_of(b.op()));
  });
}

void update_slice_gradient(Backward& b) {
  const Term g = b.g();
  b.give(0, [&] {
    return g("update_slice", {g.number(0), b.x(2), b.x(3), b.x(4)}, attrs_of(b.op()));
  });
  b.give(1, [&] {
    const Term part = g("slice", {b.x(2), b.x(3), b.x(4)}, attrs_of(b.op()));
    return sum_to(part, b.x(1), {part.dims()});
  });
}

void pad_gradient(Backward& b) {
  const Term x = b.x(), pads = b.x(1);
  const int64_t rank = std::ssize(x.dims());
  if (b.op().string_attr("mode") == "constant") {
    b.give(0, [&] { return b.g()("pad", {0 - pads}); });
    b.give(2, [&] {
      const Term border = x.filled(0)("pad", {pads, x.number(1)});
      return (border * b.g()).reduce("sum", axis_range(0, rank)).reshape(b.x(2).shape());
    });
    return;
  }
  // Padding an axis's positions tells where each cell came from.
  b.give(0, [&] {
    Term g = b.g();
    for (int64_t axis = 0; axis < rank; ++axis) {
      const Term own = pads("gather", {pads.ints({axis, axis + rank})}, {{"axis", 0}});
      if (equal(own.known(), Dims{0, 0})) continue;
      const Term shape =
          concat({g.sizes(axis_range(0, axis)), x.size(axis), g.sizes(axis_range(axis + 1, rank))});
      g = scatter_along(g, iota(x.size(axis))("pad", {own}, attrs_of(b.op())), axis, shape);
    }
    return g;
  });
}

void gather_gradient(Backward& b) {
  b.give(0, [&] { return scatter_along(b.g(), b.x(1), b.op().int_attr("axis"), b.x().shape()); });
}

void indexed_read_gradient(Backward& b) {
  b.give(0, [&] { return Places(b).write(b.x().filled(0), b.g(), "add"); });
}

void indexed_write_gradient(Backward& b) {
  const Places places(b);
  const std::string_view reduce = b.op().string_attr("reduce");
  if (reduce == "none") return overwriting_gradient(b, places);
  if (reduce == "mul") return multiplying_gradient(b, places);
  if (reduce != "add") return extreme_gradient(b, places);
  b.give(0, [&] { return b.g(); });
  b.give(2, [&] { return places.read(b.g()); });
}

}  // namespace oarlock::tensor
