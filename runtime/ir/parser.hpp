// Reading the text form.
#pragma once

#include <string_view>

#include "ir/builder.hpp"

namespace oarlock::ir {

bool looks_like_text_form(std::string_view head);
// Errors give the line and column.
void parse_program(std::string_view text, Builder& builder);

}  // namespace oarlock::ir
