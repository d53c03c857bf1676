// What every pass needs to match and edit operations.
#pragma once

#include <optional>

#include "oarlock/sdk/builder.hpp"
#include "permutation.hpp"

namespace oarlock::passes {

// Applies a pattern until it matches nowhere. It leaves out compiled regions: their backend chose
// what they hold, and may compile nothing else.
void rewrite_everywhere(Builder& builder, bool (*pattern)(Builder&, Op));

// A snapshot of a block's operations, each right after those of its regions that are not compiled.
std::vector<Op> nested_ops(Block block);

// Whether `op` may go when its results are unused.
bool is_removable(Op op);

// These three also erase what the edit leaves unused. Use counts are then exact for the next match,
// and a weight's memory is free before the next one is made.
void erase_if_unused(Builder& b, Op op);
void replace(Builder& b, Op op, Value value);
void set_operands(Builder& b, Op op, ValueList operands);

// A copy of `op` with other operands, in which `changes` override its attributes.
Op clone(Builder& b, Op op, ValueList operands, const Attrs& changes = {});

// The producer, if it has this name and nothing else uses `value`.
Op sole_producer(Value value, std::string_view name);

// The operand of a binary operation that is not `value`.
inline Value other_operand(Op op, Value value) {
  return op.operand(op.operand(0) == value ? 1 : 0);
}

// The contents of a constant of any real dtype that has one element.
std::optional<double> scalar_of(Value value);

// The contents of a short constant list of integers.
std::optional<Dims> ints_of(Value value);

// Equal but for the digits that an exporter drops when it writes a constant such as 1/6.
bool is_close(double value, double wanted);

}  // namespace oarlock::passes
