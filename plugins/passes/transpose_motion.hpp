// Moving one transpose past one operation, where that never adds a pass over memory.
#pragma once

#include "rewriting.hpp"

namespace oarlock::passes {

// Moves `transpose` after its only user, or merges it with the one before a reshape.
bool move_transpose(Builder& b, Op transpose);

}  // namespace oarlock::passes
