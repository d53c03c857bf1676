// The entry points of the passes. docs/passes.md says what each one does.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// Patterns: each is called with the builder before `op`, and says whether it changed anything.
bool simplify(Builder& b, Op op);
bool simplify_arithmetic(Builder& b, Op op);
bool simplify_movement(Builder& b, Op op);
bool simplify_control_flow(Builder& b, Op op);
bool transpose_to_view(Builder& b, Op op);
bool recognize_activation(Builder& b, Op op);
bool recognize_layer_norm(Builder& b, Op op);
bool recognize_attention(Builder& b, Op op);
bool fold_affine(Builder& b, Op op);
bool merge_branches(Builder& b, Op op);
bool merge_chain(Builder& b, Op op);

// Whole programs.
void cancel_transposes(Builder& b);
void merge_duplicates(Builder& b);
void hoist_invariants(Builder& b);

}  // namespace oarlock::passes
