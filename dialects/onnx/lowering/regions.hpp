// Branches and loops.
#pragma once

#include <functional>

#include "lowering/arrange.hpp"

namespace oarlock::onnx {

using Branch = std::function<Values()>;

// Emits only one of the branches if the condition is a constant.
Values branch(Value condition, const Branch& then, const Branch& otherwise);

struct Turn {
  Values carried;
  Values emitted;  // A loop gives those of all turns, stacked on a new first axis.
  Value go_on;     // Null for true.
};

struct LoopHead {
  Value limit;  // The most turns; null for no limit.
  Value enter;  // Null for true.
  Values carried;
  bool shapes_change = false;
};

Turn loop(const LoopHead& head, const std::function<Turn(Value step, const Values& carried)>& body);

// The same type with unknown dimensions.
Type with_open_dims(Type type);

// Lowers a region of `op` to the insertion point, and gives what it yields.
Values inline_region(Op op, size_t index, const Values& arguments);

}  // namespace oarlock::onnx
