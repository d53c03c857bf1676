// Finding the types of results while a program is built.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace oarlock::ir {

struct InferredResult {
  const Type* type = nullptr;
  std::vector<int64_t> known;
};

std::vector<InferredResult> apply_shape_rule(const Operation& op);
// Gives an operation that is being created its results: by its shape rule, or else its lowering.
void infer_new_results(Builder& builder, Operation& op);
// Lets rules and lowerings read a small parameter, which may be a shape or an axis.
void peek_at_parameter(Builder& builder, Operation& get_parameter);

}  // namespace oarlock::ir
