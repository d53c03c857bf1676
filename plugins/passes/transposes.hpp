// Making and reading transposes.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// Merges with a transpose that gives `x`, and folds a constant.
Value transposed(Builder& b, Value x, Ints perm);

// Null unless `x` is the result of a transpose.
inline Op transpose_of(Value x) { return x.producer("tensor.transpose"); }

inline Dims perm_of(Op transpose) { return transpose.ints_attr("perm"); }

}  // namespace oarlock::passes
