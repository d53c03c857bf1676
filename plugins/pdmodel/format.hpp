// Paddle's legacy graph file, the ProgramDesc.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::pdmodel {

void read(const oar_source& source, sdk::Builder& builder);
void write(sdk::Program program, sdk::Sink& sink);

}  // namespace oarlock::pdmodel
