#include "product.hpp"

#include <cmath>

namespace oarlock::passes {

std::optional<double> scalar_operand(Op op, size_t index) {
  if (!op || op.operands().size() != 2 || !op.has_trait(OAR_TRAIT_ELEMENTWISE)) return {};
  const Value operand = op.operand(index);
  if (!operand.is_constant() || !is_float(operand.dtype())) return {};
  const std::optional<double> number = scalar_of(operand);
  const Value other = op.operand(1 - index);
  return number && std::isfinite(*number) && other && operand.rank() <= other.rank() ? number
                                                                                     : std::nullopt;
}

Value scaled(Builder& b, Value x, double factor) {
  return is_close(factor, 1) ? x : b("tensor.mul", {x, b.scalar(x.dtype(), factor)});
}

Product Product::of(Op op) {
  Product product;
  if (!product.expand(op)) product.factors = {op.result()};
  return product;
}

Product Product::of(Value value) {
  Product product;
  product.multiply(value);
  return product;
}

void Product::multiply(Value value) {
  if (value.use_count() != 1 || !expand(value.producer())) factors.push_back(value);
}

bool Product::expand(Op op) {
  if (steps_left_-- <= 0) return false;
  const std::optional<double> number = scalar_operand(op, 1);
  if (op.is("tensor.mul") && !number) {
    multiply(op.operand(0));
    multiply(op.operand(1));
    return true;
  }
  if (op.is("tensor.pow") && number == 3.0) {
    factors.insert(factors.end(), 3, op.operand(0));
    return true;
  }
  if (op.is("tensor.mul")) {
    coefficient *= *number;
  } else if (op.is("tensor.div") && number && *number != 0) {
    coefficient /= *number;
  } else {
    return false;
  }
  multiply(op.operand(0));
  return true;
}

Line Line::of(Value value) {
  constexpr int kMostSteps = 8;
  Line line{value};
  for (int step = 0; step < kMostSteps && line.x.use_count() == 1; ++step) {
    const Op op = line.x.producer();
    const std::optional<double> number = scalar_operand(op, 1);
    if (op.is("tensor.neg")) {
      line.slope = -line.slope;
    } else if (number && op.is("tensor.mul")) {
      line.slope *= *number;
    } else if (number && *number != 0 && op.is("tensor.div")) {
      line.slope /= *number;
    } else if (number && (op.is("tensor.add") || op.is("tensor.sub"))) {
      line.offset += line.slope * (op.is("tensor.add") ? *number : -*number);
    } else {
      break;
    }
    line.x = op.operand(0);
  }
  return line;
}

}  // namespace oarlock::passes
