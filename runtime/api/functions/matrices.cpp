// Products and parts of matrices.

#include <algorithm>
#include <cctype>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

// Paddle's operator needs the arrow. The result has the labels that appear once, in order.
std::string with_result(std::string_view equation) {
  if (equation.find("->") != equation.npos) return std::string(equation);
  std::string once;
  for (const char label : equation) {
    if (std::isalpha(static_cast<unsigned char>(label)) && std::ranges::count(equation, label) == 1)
      once += label;
  }
  std::ranges::sort(once);
  return cat(equation, "->", equation.find("...") == equation.npos ? "" : "...", once);
}

}  // namespace

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  return call({"matmul"}, {x, y}, {{"transpose_x", transpose_x}, {"transpose_y", transpose_y}});
}

Tensor bmm(const Tensor& x, const Tensor& y) { return call({"bmm"}, {x, y}); }
Tensor dot(const Tensor& x, const Tensor& y) { return call({"dot"}, {x, y}); }
Tensor mv(const Tensor& x, const Tensor& vec) { return call({"mv"}, {x, vec}); }
Tensor kron(const Tensor& x, const Tensor& y) { return call({"kron"}, {x, y}); }
Tensor inverse(const Tensor& x) { return call({"inverse"}, {x}); }
Tensor outer(const Tensor& x, const Tensor& y) { return reshape(x, {-1, 1}) * reshape(y, {1, -1}); }

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return bias ? matmul(x, weight) + bias : matmul(x, weight);
}

Tensor addmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta, double alpha) {
  return call({"addmm"}, {input, x, y}, {{"beta", beta}, {"alpha", alpha}});
}

Tensor einsum(std::string_view equation, const VariadicTensors& operands) {
  return call({"einsum"}, {operands}, {{"equation", std::string_view(with_result(equation))}});
}

Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return call({"diagonal"}, {x}, {{"offset", offset}, {"axis1", axis1}, {"axis2", axis2}});
}

Tensor trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return call({"trace"}, {x}, {{"offset", offset}, {"axis1", axis1}, {"axis2", axis2}});
}

Tensor diag(const Tensor& x, int64_t offset, double padding_value) {
  return call({"diag"}, {x}, {{"offset", offset}, {"padding_value", padding_value}});
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return call({"tril"}, {x}, {{"diagonal", diagonal}});
}

Tensor triu(const Tensor& x, int64_t diagonal) {
  return call({"triu"}, {x}, {{"diagonal", diagonal}});
}

Tensor t(const Tensor& input) {
  expect(input && input.ndim() <= 2, "t: expected a matrix, got ", input);
  return input.ndim() == 2 ? transpose(input, {1, 0}) : input;
}

}  // namespace oarlock
