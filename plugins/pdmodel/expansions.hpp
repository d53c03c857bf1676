// The legacy operators that need more than their rule, or have none.
#pragma once

#include "operation.hpp"

namespace oarlock::pdmodel {

using Expansion = void (*)(Operation&);

// Null if the operator's rule says everything.
Expansion find_expansion(std::string_view legacy_name);

}  // namespace oarlock::pdmodel
