// Einstein summation, as a chain of matrix products from the left.

#include <algorithm>
#include <cctype>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

// A tensor with a character for each axis. Those that "..." stands for get characters below 'A',
// counted from the right so that they broadcast.
struct Factor {
  Value tensor;
  std::string labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

std::string expand_labels(std::string_view term, size_t hidden_axes) {
  std::string labels;
  const size_t dots = term.find("...");
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (size_t axis = hidden_axes; axis > 0; --axis) labels += static_cast<char>(axis);
      i += 2;
      continue;
    }
    require(std::isalpha(static_cast<unsigned char>(term[i])) != 0, "'", term,
            "' is not a valid term");
    labels += term[i];
  }
  return labels;
}

// Takes the diagonal of axes that share a label, and sums over those that nothing needs.
Factor simplified(Factor x, std::string_view needed) {
  for (size_t axis = 0; axis < x.labels.size();) {
    const char label = x.labels[axis];
    const size_t twin = x.labels.find(label, axis + 1);
    if (twin != x.labels.npos) {
      x.tensor = diagonal(x.tensor, 0, static_cast<int64_t>(axis), static_cast<int64_t>(twin));
      x.labels.erase(twin, 1).erase(axis, 1) += label;
    } else if (!has(needed, label)) {
      x.tensor = reduce(x.tensor, "sum", {static_cast<int64_t>(axis)});
      x.labels.erase(axis, 1);
    } else {
      ++axis;
    }
  }
  return x;
}

Value in_order(const Factor& x, std::string_view labels) {
  Dims perm;
  for (const char label : labels) {
    require(has(x.labels, label), "the label '", label, "' is in no operand");
    perm.push_back(static_cast<int64_t>(x.labels.find(label)));
  }
  return transpose(x.tensor, perm);
}

Factor contract(Factor a, Factor b, const std::string& needed) {
  a = simplified(a, needed + b.labels);
  b = simplified(b, needed + a.labels);
  std::string batch, rows, inner, columns;
  for (const char label : a.labels) {
    (!has(b.labels, label) ? rows : has(needed, label) ? batch : inner) += label;
  }
  for (const char label : b.labels) {
    if (!has(a.labels, label)) columns += label;
  }
  const int64_t first = std::ssize(batch), depth = std::ssize(inner);
  const Value x = in_order(a, batch + rows + inner), y = in_order(b, batch + inner + columns);
  const auto as_matrices = [&](Value v, int64_t middle) {
    return merge_axes(merge_axes(v, middle, rank_of(v)), first, middle);
  };
  const Value z = matmul(as_matrices(x, rank_of(x) - depth), as_matrices(y, first + depth));
  const Sizes free = joined(dims(x, first, rank_of(x) - depth), dims(y, first + depth));
  return {reshape(z, joined(dims(z, 0, first), free)), batch + rows + columns};
}

Value einsum(Op op) {
  std::string equation(op.string_attr("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow);
  const Values tensors = elements(op.operand(0));
  require(std::count(inputs.begin(), inputs.end(), ',') + 1 == std::ssize(tensors), "'", equation,
          "' does not have ", tensors.size(), " operands");

  std::vector<Factor> factors;
  size_t hidden_axes = 0;
  std::string_view rest = inputs;
  for (const Value tensor : tensors) {
    const std::string_view term = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), term.size() + 1));
    const size_t hidden = tensor.rank() - std::min(tensor.rank(), expand_labels(term, 0).size());
    factors.push_back({tensor, expand_labels(term, hidden)});
    require(factors.back().labels.size() == tensor.rank(), "'", term, "' does not fit ",
            tensor.type());
    hidden_axes = std::max(hidden_axes, hidden);
  }

  std::string output = arrow == equation.npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; label <= 'z' && arrow == equation.npos; ++label) {
    if (std::count(inputs.begin(), inputs.end(), label) == 1) output += label;
  }
  output = expand_labels(output, hidden_axes);

  Factor result = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < factors.size(); ++later) needed += factors[later].labels;
    result = contract(result, factors[i], needed);
  }
  return in_order(simplified(result, output), output);
}

}  // namespace

void add_einsum(Operators& ops) {
  ops.add("einsum", "x; equation: string -> out, inner_cache, xshape", "As in NumPy.", einsum);
}

}  // namespace oarlock::paddle
