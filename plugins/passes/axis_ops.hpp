// The operations that can work on their axes in any order.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// How many of `op`'s first operands would be transposed by `perm` for it to work in that order. 0
// if it cannot.
size_t permutable_operands(Op op, Ints perm);

// `op` on those operands, each transposed by `perm`.
Op clone_permuted(Builder& b, Op op, Values operands, Ints perm);

// How the results of that clone are transposed against those of `op`.
Dims result_perm(Op op, Ints perm);

// An operand transposed by `perm`. One of lower rank first gets the axes that broadcasting implies.
Value permuted_operand(Builder& b, Value operand, Ints perm);

}  // namespace oarlock::passes
