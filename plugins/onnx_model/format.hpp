// The two directions of the format.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::onnx_model {

void read(const oar_source& source, sdk::Builder& builder);
// Takes a program in the `tensor` dialect.
void write(sdk::Program program, sdk::Sink& sink);

}  // namespace oarlock::onnx_model
