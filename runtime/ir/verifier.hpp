// The rules that hold for a whole program. The builder checks each operation by itself.
#pragma once

#include "ir/program.hpp"

namespace oarlock::ir {

void verify(const Program& program);
// Fails with the names of all the operators that no plugin defines, and then `note`.
void require_known_operators(const Program& program, std::string_view note);

}  // namespace oarlock::ir
