// The log, on standard error. It is silent unless OARLOCK_LOG is debug, info or warning.
#pragma once

#include <cstdint>
#include <string_view>

namespace oarlock::ir {

void write_log(int32_t level, std::string_view message);

}  // namespace oarlock::ir
