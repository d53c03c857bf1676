// Mutations that keep an input well formed, so that most of them get past the parser.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harness.hpp"

namespace oarlock::fuzz {

// Small, next to `near`, or at the end of some type's range.
int64_t edge_integer(Random& random, int64_t near);
double edge_real(Random& random);

// One of libFuzzer's own mutations.
std::string mutate_bytes(std::string input);
// Changes, drops, repeats, swaps or splices a field of any protobuf message, and repairs lengths.
std::string mutate_protobuf(std::string input, std::string_view other, Random& random);
// The same for the tokens, list items and lines of JSON or of the text form.
std::string mutate_tokens(std::string input, std::string_view other, Random& random);

}  // namespace oarlock::fuzz
