// Computing at load time what does not depend on the inputs.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// Replaces `op` by constants if its results are known and worth their memory.
bool fold_constant(Builder& b, Op op);

// A constant in place of a value that was just created, if it folds; otherwise the value.
Value folded(Builder& b, Value value);

// The same elements under another shape, with no copy.
Value reshaped_constant(Builder& b, Value constant, const Dims& dims);

}  // namespace oarlock::passes
