// For readers: the limit on a graph's operators.
#pragma once

#include "oarlock/format_limits.h"
#include "oarlock/sdk/error.hpp"

namespace oarlock::sdk {

inline void check_operator_count(size_t count) {
  require(count <= OAR_MAX_OPERATORS, "the graph has more operators than the limit of ",
          OAR_MAX_OPERATORS);
}

}  // namespace oarlock::sdk
