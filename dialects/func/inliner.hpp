// The pass "inline".
#pragma once

#include "oarlock/sdk/builder.hpp"

namespace oarlock::func {

inline constexpr const char* kLimitOption = "inline.max_operations";

// Replaces each call by a copy of its function, and erases the functions that no call needs then.
void inline_calls(sdk::Builder& b);

}  // namespace oarlock::func
