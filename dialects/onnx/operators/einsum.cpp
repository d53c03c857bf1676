// Einstein summation. Every operand gets one axis for each label, of size 1 if it lacks the label.
#include <algorithm>
#include <cctype>
#include <map>
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// The axes that "..." stands for get the labels 1, 2 and so on from the right, as they broadcast.
std::string labels_of(std::string_view term, size_t ellipsis_axes) {
  std::string labels(term);
  const size_t dots = labels.find("...");
  if (dots != labels.npos) labels.erase(dots, 3);
  require(std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; }), "'",
          term, "' is not a valid term");
  for (size_t axis = 1; dots != labels.npos && axis <= ellipsis_axes; ++axis) {
    labels.insert(dots, 1, static_cast<char>(axis));
  }
  return labels;
}

bool contains(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

Value aligned(Value x, std::string labels, const std::string& all) {
  for (int64_t axis = std::ssize(labels) - 1; axis > 0; --axis) {
    const auto twin = static_cast<int64_t>(labels.find(labels[axis]));
    if (twin == axis) continue;
    const Value on_diagonal = equals(positions(x, twin), positions(x, axis));
    x = reduce(select(on_diagonal, x, 0), "sum", {axis});
    labels.erase(axis, 1);
  }
  Dims perm, missing;
  for (int64_t axis = 0; axis < std::ssize(all); ++axis) {
    const size_t place = labels.find(all[axis]);
    place == labels.npos ? missing.push_back(axis) : perm.push_back(static_cast<int64_t>(place));
  }
  return unsqueeze(transpose(x, perm), missing);
}

// The sum of a * b over `summed`, whose axes stay with size 1, as one matrix product.
Value contract(Value a, Value b, const Dims& summed) {
  Dims shared, rows, inner, columns;
  for (int64_t axis = 0; axis < rank_of(a); ++axis) {
    const bool in_a = a.dim(axis) != 1, in_b = b.dim(axis) != 1;
    if (std::ranges::count(summed, axis) > 0) {
      if (!in_b) a = reduce(a, "sum", {axis}, true);
      if (!in_a) b = reduce(b, "sum", {axis}, true);
      inner.push_back(axis);
    } else {
      (in_a && in_b ? shared : in_a ? rows : columns).push_back(axis);
    }
  }
  Dims order = shared;
  for (const Dims* group : {&rows, &inner, &columns}) order.append(*group);
  a = transpose(a, order);
  b = transpose(b, order);
  const int64_t first_row = std::ssize(shared), first_inner = first_row + std::ssize(rows);
  const int64_t first_column = first_inner + std::ssize(inner), rank = rank_of(a);
  const auto as_matrices = [&](Value x, int64_t middle) {
    return reshape(x, shape({sizes(x, 0, first_row), size_product(x, first_row, middle),
                             size_product(x, middle, rank)}));
  };
  const Value y = matmul(as_matrices(a, first_inner), as_matrices(b, first_column));
  Dims inverse = order;
  for (int64_t axis = 0; axis < rank; ++axis) inverse[order[axis]] = axis;
  const Value dims = shape({sizes(y, 0, first_row), sizes(a, first_row, first_inner),
                            ints(Dims::filled(inner.size(), 1)), sizes(b, first_column, rank)});
  return transpose(reshape(y, dims), inverse);
}

Value einsum(Node node) {
  std::string equation(node.string_attr("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  require(std::ranges::count(left, ',') + 1 == std::ssize(node.operands()), "'", equation,
          "' does not have ", node.operands().size(), " operands");

  std::vector<std::string> terms;
  size_t start = 0, ellipsis_axes = 0;
  for (const Value x : node.operands()) {
    const std::string term = left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    const size_t unnamed = x.rank() - std::min(x.rank(), labels_of(term, 0).size());
    terms.push_back(labels_of(term, unnamed));
    require(terms.back().size() == x.rank(), "'", term, "' does not fit ", x.type());
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
  }

  std::string right = arrow == equation.npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; arrow == equation.npos && label <= 'z'; ++label) {
    if (std::ranges::count(left, label) == 1) right += label;
  }
  std::string all = labels_of(right, ellipsis_axes);
  const int64_t kept = std::ssize(all);
  for (const char label : all) {
    require(std::ranges::count(all, label) == 1 && (label < 'A' || contains(left, label)),
            "the result of '", equation, "' has a label twice, or one of no operand");
  }
  std::map<char, size_t> last_term;
  for (size_t index = 0; index < terms.size(); ++index) {
    for (const char label : terms[index]) {
      last_term[label] = index;
      if (!contains(all, label)) all += label;
    }
  }

  Value y = aligned(node[0], terms[0], all);
  for (size_t next = 1; next < terms.size(); ++next) {
    Dims finished;
    for (int64_t axis = kept; axis < std::ssize(all); ++axis) {
      if (last_term[all[axis]] <= next) finished.push_back(axis);
    }
    y = contract(y, aligned(node[next], terms[next], all), finished);
  }
  const Dims summed = sequence(kept, std::ssize(all));
  return terms.size() == 1 ? reduce(y, "sum", summed) : squeeze(y, summed);
}

}  // namespace

void add_einsum(Operators& ops) { ops.add("Einsum", "inputs*; equation: string", einsum); }

}  // namespace oarlock::onnx
