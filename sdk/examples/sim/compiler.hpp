// Turns a subgraph of `tensor` and `quant` operators into a blob.
#pragma once

#include <string>

#include "oarlock/sdk/ir.hpp"

namespace sim {

// Part of each blob's key: raise it whenever the same subgraph would give another blob.
constexpr int kCompilerVersion = 1;

// The chip has only floats, and no exponential, so it lacks softmax and attention among others.
bool is_supported(oarlock::sdk::Op op);
std::string compile(oarlock::sdk::Block body, int precision_bits);

}  // namespace sim
