// Gradients of arithmetic, activations and matrix products.
#include <cmath>
#include <numbers>

#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

// A tie is shared equally.
void extreme_gradient(Backward& b, bool largest) {
  for (const size_t index : {0, 1}) {
    b.give_summed(index, [&] {
      const Term own = b.x(index), other = b.x(1 - index);
      return select(largest ? other < own : own < other, b.g(),
                    select(equals(own, other), b.g() * 0.5, 0));
    });
  }
}

bool is_nonzero_constant(Value value) {
  const Variable constant = value.constant();
  return constant && constant.tensor().count() == 1 && constant.tensor().element<double>(0) != 0;
}

Term product(Term a, Term b, bool transpose_a, bool transpose_b) {
  return a("matmul", {b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

Term as_one_matrix(Term x) {
  const Term rows = x.sizes(axis_range(0, std::ssize(x.dims()) - 1)).reduce("prod", {0});
  return x.reshape(concat({rows, x.size(-1)}));
}

}  // namespace

void add_gradient(Backward& b) {
  b.give_summed(0, [&] { return b.g(); });
  b.give_summed(1, [&] { return b.g(); });
}

void sub_gradient(Backward& b) {
  b.give_summed(0, [&] { return b.g(); });
  b.give_summed(1, [&] { return -b.g(); });
}

void mul_gradient(Backward& b) {
  b.give_summed(0, [&] { return b.g() * b.x(1); });
  b.give_summed(1, [&] { return b.g() * b.x(0); });
}

void div_gradient(Backward& b) {
  b.give_summed(0, [&] { return b.g() / b.x(1); });
  b.give_summed(1, [&] { return -b.g() * (b.y() / b.x(1)); });
}

void min_gradient(Backward& b) { extreme_gradient(b, /*largest=*/false); }

void max_gradient(Backward& b) { extreme_gradient(b, /*largest=*/true); }

void mod_gradient(Backward& b) {
  b.give_summed(0, [&] { return b.g(); });
  b.give_summed(1, [&] { return -b.g() * b.x(0)("floor_div", {b.x(1)}); });
}

// A base of zero is replaced wherever the formula would multiply an infinity by zero.
void pow_gradient(Backward& b) {
  const Term base = b.x(0), exponent = b.x(1);
  b.give_summed(0, [&] {
    const Term safe = is_nonzero_constant(exponent)
                          ? base
                          : select(equals(base, 0) & equals(exponent, 0), 1, base);
    return b.g() * exponent * safe("pow", {exponent - 1});
  });
  b.give_summed(
      1, [&] { return b.g() * b.y() * select(equals(base, 0) & (0 <= exponent), 1, base)("log"); });
}

void atan2_gradient(Backward& b) {
  const Term scaled = b.g() / (b.x(0) * b.x(0) + b.x(1) * b.x(1));
  b.give_summed(0, [&] { return scaled * b.x(1); });
  b.give_summed(1, [&] { return -scaled * b.x(0); });
}

void select_gradient(Backward& b) {
  b.give_summed(1, [&] { return select(b.x(0), b.g(), 0); });
  b.give_summed(2, [&] { return select(b.x(0), 0, b.g()); });
}

void clamp_gradient(Backward& b) {
  const Term inside = (b.op().float_attr("min") < b.x()) & (b.x() < b.op().float_attr("max"));
  b.give(0, [&] { return select(inside, b.g(), 0); });
}

void hard_sigmoid_gradient(Backward& b) {
  const Term inside = (0 < b.y()) & (b.y() < 1);
  b.give(0, [&] { return select(inside, b.g() * b.op().float_attr("slope"), 0); });
}

void gelu_gradient(Backward& b) {
  b.give(0, [&] {
    const Term x = b.x(), square = x * x;
    const double slope = std::sqrt(2 / std::numbers::pi);
    if (!b.op().bool_attr("approximate")) {
      return b.g() * 0.5 * ((x * std::sqrt(0.5))("erf") + 1 + x * slope * (square * -0.5)("exp"));
    }
    constexpr double kCubic = 0.044715;
    const Term curve = (x * (square * (slope * kCubic) + slope))("tanh");
    return b.g() * 0.5 * (curve + 1) *
           ((1 - curve) * x * (square * (3 * slope * kCubic) + slope) + 1);
  });
}

void prelu_gradient(Backward& b) {
  b.give_summed(0, [&] { return select(0 < b.x(), b.g(), b.g() * b.x(1)); });
  b.give_summed(1, [&] { return select(0 < b.x(), 0, b.g() * b.x()); });
}

void matmul_gradient(Backward& b) {
  const Term left = b.x(0), right = b.x(1), g = b.g();
  const bool flips_left = b.op().bool_attr("transpose_a");
  const bool flips_right = b.op().bool_attr("transpose_b");
  const auto batch_of = [](Term other) {
    Dims dims = other.dims().first(other.rank() - 2);
    dims.append(Dims{1, 1});
    return std::vector{dims};
  };
  b.give(0, [&] {
    return sum_to(
        flips_left ? product(right, g, flips_right, true) : product(g, right, false, !flips_right),
        left, batch_of(right));
  });
  b.give(1, [&] {
    // A layer's weights: one product sums over the batch too.
    const bool is_shared = right.rank() == 2 && left.rank() > 2 && !flips_left;
    const Term rows = is_shared ? as_one_matrix(left) : left;
    const Term seeds = is_shared ? as_one_matrix(g) : g;
    return sum_to(flips_right ? product(seeds, rows, true, flips_left)
                              : product(rows, seeds, !flips_left, false),
                  right, batch_of(rows));
  });
}

}  // namespace oarlock::tensor
