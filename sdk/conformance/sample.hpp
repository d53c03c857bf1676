// The samples of an operator's record, as oar_op_def describes them, and their variations.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oarlock/tensor.hpp"

namespace oarlock::conformance {

struct Operand {
  DType dtype = DType::kNone;  // kNone if it is omitted.
  Shape shape;
  std::optional<std::pair<double, double>> interval;
  std::optional<std::vector<std::string>> elements;
};

struct Sample {
  std::vector<Operand> operands;
  std::string attributes;  // With their braces, or empty.

  std::string text() const;
};

// Throws if the line is malformed.
Sample parse_sample(std::string_view line);
// Neither knows the operator, so some of what they give is not valid for it.
std::vector<Sample> in_other_dtypes(const Sample& sample);
std::vector<Sample> in_edge_shapes(const Sample& sample);

// "f32[2,3]", with ? for a negative size.
std::string type_text(DType dtype, const Shape& shape);

}  // namespace oarlock::conformance
