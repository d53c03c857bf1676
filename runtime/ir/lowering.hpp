// From a model's source dialect and parameters to operators that backends implement.
#pragma once

#include "ir/builder.hpp"

namespace oarlock::ir {

using InputShapes = std::map<std::string, std::vector<int64_t>>;

// Gives the named inputs these dimensions for good. Where one is unknown, the input keeps its own.
void pin_input_shapes(Builder& builder, const InputShapes& shapes);
// Turns parameters into constants, and lets the dimensions of loose inputs vary.
void bind_parameters_and_inputs(Builder& builder);
// Whether `op` has been replaced.
bool decompose(Builder& builder, Operation& op);
void lower_block(Builder& builder, Block& block);

// Fails if lowerings seem to lead in a circle.
int next_lowering_depth(const Operation& op);
// The type of a result that its operator's lowering does not compute.
const Type* unavailable_type(Context& context);

}  // namespace oarlock::ir
