// Exporters compute axes, ranks and conditions in the graph. Those decide types, so they are folded
// while the model is read, before any kernel is at hand.
#pragma once

#include "oarlock/sdk/ir.hpp"

namespace oarlock::onnx {

// The result of a `tensor` operation if it is a short vector or a scalar that is known. Else null.
sdk::Variable fold(sdk::Op op);

}  // namespace oarlock::onnx
