// EmitCpp for what no backend emits: control flow, and plain loops for the rarer dtypes and
// operators.
#pragma once

#include "oarlock/sdk/emit_cpp.hpp"

namespace oarlock::codegen {

bool emit_tensor_op(sdk::EmitQuery& query);
bool emit_builtin_op(sdk::EmitQuery& query);

void emit_if(sdk::EmitQuery& query);
void emit_while(sdk::EmitQuery& query);

}  // namespace oarlock::codegen
