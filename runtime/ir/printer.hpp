// Writing the text form.
#pragma once

#include <string>

#include "ir/program.hpp"

namespace oarlock::ir {

inline constexpr int kTextVersion = 1;

enum class Elements { kOfSmallTensors, kAll };

void print_parametric(std::string& out, char sigil, std::string_view name,
                      std::span<const Attribute* const> parameters);
void print_attribute(std::string& out, const Attribute& attr);
std::string print_program(const Program& program, Elements elements);

}  // namespace oarlock::ir
