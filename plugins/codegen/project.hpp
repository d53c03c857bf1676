// Puts the files of a project together.
#pragma once

#include "oarlock/generate_cpp.h"

namespace oarlock::codegen {

void generate_project(const oar_generate_request& request);

}  // namespace oarlock::codegen
