// What every file of the core uses. The core shares the SDK's errors, dimensions and variables.
#pragma once

#include <string>
#include <string_view>

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::ir {

using sdk::check;
using sdk::Dims;
using sdk::element_count;
using sdk::fail;
using sdk::guard;
using sdk::kMaxRank;
using sdk::kUnknownDim;
using sdk::raise;
using sdk::require;
using sdk::unsupported;
using sdk::Variable;

// Of regions, types and attributes. It bounds every recursion in the core.
inline constexpr int kMaxNesting = 64;

extern const oar_base_api base_api;

// Runs `body`, and puts `describe()` before any error from it.
template <class Describe, class Body>
auto with_context(const Describe& describe, const Body& body) {
  try {
    return body();
  } catch (sdk::Error& error) {
    error.add_context(describe());
    throw;
  }
}

// "a, b, c"
template <class Range>
std::string comma_separated(const Range& items) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += ", ";
    text += item;
  }
  return text;
}

}  // namespace oarlock::ir
