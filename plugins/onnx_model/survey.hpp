// A walk through a model as it will be inlined, which builds nothing.
#pragma once

#include "extent.hpp"
#include "operator_set.hpp"

namespace oarlock::onnx_model {

// Fails if the model would grow from `file` past a limit, and otherwise with a list of every
// operator that it needs and no plugin defines.
void survey(const wire::Model& model, const OperatorSet& operators, const Extent& file);

}  // namespace oarlock::onnx_model
