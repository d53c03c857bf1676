// Asks the emitters for each step of one variant.
#pragma once

#include "shared_code.hpp"
#include "variants.hpp"

namespace oarlock::codegen {

// The members and the `run` function of the variant's struct. What cannot be emitted is noted in
// `shared`.
std::string write_variant(const Variant& variant, SharedCode& shared);

}  // namespace oarlock::codegen
