// Loops that a lowering writes itself.
#pragma once

#include <functional>

#include "lowering/arrange.hpp"

namespace oarlock::paddle {

// The same dtype and rank with every dimension unknown; likewise for a list's elements.
Type with_open_dims(Type type);

// Emits a loop that runs `body(step, state)` for each 0-d i64 step below `count`, and gives the
// last state. The body may not change the shape of a tensor in the state.
Values repeat(const Size& count, const Values& initial,
              const std::function<Values(Value step, const Values& state)>& body);

// An empty list for tensors like `model`.
Value new_list(Value model);
Value appended(Value list, Value x);
Value stack_list(Value list, int64_t axis);

}  // namespace oarlock::paddle
