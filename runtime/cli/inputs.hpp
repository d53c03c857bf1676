// A model's inputs, from the command line.
#pragma once

#include "arguments.hpp"

namespace oarlock::cli {

// Those that --input and --inputs give.
NamedTensors read_inputs(const Arguments& arguments, const std::vector<TensorInfo>& declared);
// Also makes up the rest: seeded noise in [-1, 1) for floats, and ones for integers.
NamedTensors read_or_make_inputs(const Arguments& arguments,
                                 const std::vector<TensorInfo>& declared);

}  // namespace oarlock::cli
