// Types and attributes in the text form.
#pragma once

#include "ir/context.hpp"
#include "ir/lexer.hpp"

namespace oarlock::ir {

const Type* parse_type(Lexer& lexer, Context& context, int nesting = 0);
const Attribute* parse_attribute(Lexer& lexer, Context& context, int nesting = 0);

}  // namespace oarlock::ir
