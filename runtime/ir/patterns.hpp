// Applying a rewrite pattern until nothing changes.
#pragma once

#include "ir/builder.hpp"

namespace oarlock::ir {

void apply_patterns(Builder& builder, oar_rewrite_fn pattern, void* data);

}  // namespace oarlock::ir
