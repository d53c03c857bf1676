// Doing with a program what users do with one.
#pragma once

#include <string_view>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock::fuzz {

// Gives values to the parameters of a graph that came without weights.
void make_up_parameters(Program& program);

// Prints, compiles and runs it. Some programs are also saved with one of `suffixes`, and must then
// load again. `input`, the bytes that it came from, seeds every choice, so a finding repeats.
void exercise(const Program& program, std::string_view input,
              const std::vector<std::string_view>& suffixes);

}  // namespace oarlock::fuzz
