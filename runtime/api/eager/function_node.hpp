// The node that a call of a function leaves in the backward graph.
#pragma once

#include "api/eager/function.hpp"

namespace oarlock::api {

// `results` are the function's outputs, which get the node, and then the values that it saves.
void record_call(std::shared_ptr<Function> function, const Function::Backward& backward,
                 const Inputs& inputs, const TensorList& results);

}  // namespace oarlock::api
