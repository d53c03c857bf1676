#include "ir/attribute_parser.hpp"

namespace oarlock::ir {
namespace {

void check_nesting(int nesting) {
  require(nesting <= kMaxNesting, "types and attributes nest deeper than the limit of ",
          kMaxNesting);
}

std::vector<const Attribute*> parse_attributes(Lexer& lexer, Context& context,
                                               std::string_view close, int nesting) {
  std::vector<const Attribute*> items;
  lexer.list_until(close, [&] { items.push_back(parse_attribute(lexer, context, nesting + 1)); });
  return items;
}

// One float makes all of them floats.
const Attribute* parse_numbers(Lexer& lexer, Context& context, bool are_floats) {
  std::vector<int64_t> ints;
  std::vector<double> floats;
  lexer.list_until("]", [&] {
    are_floats |= !lexer.at_integer();
    floats.push_back(are_floats ? lexer.real()
                                : static_cast<double>(ints.emplace_back(lexer.integer())));
  });
  return are_floats ? context.attr({OAR_ATTR_FLOATS, floats.data(), floats.size()})
                    : context.attr({OAR_ATTR_INTS, ints.data(), ints.size()});
}

}  // namespace

const Type* parse_type(Lexer& lexer, Context& context, int nesting) {
  check_nesting(nesting);
  if (lexer.accept("!")) {
    const std::string_view name = lexer.identifier();
    if (!lexer.accept("<")) return context.dialect_type(name, {});
    return context.dialect_type(name, parse_attributes(lexer, context, ">", nesting));
  }
  if (lexer.accept_word("list")) {
    lexer.expect("<");
    const Type* element = parse_type(lexer, context, nesting + 1);
    lexer.expect(">");
    return context.list_type(element);
  }
  const DType dtype = dtype_named(lexer.peek_word());
  if (dtype == DType::kNone) lexer.fail_expecting("a type, such as f32[1,?]");
  lexer.word();
  lexer.expect("[");
  Dims dims;
  lexer.list_until("]", [&] { dims.push_back(lexer.accept("?") ? kUnknownDim : lexer.integer()); });
  return context.tensor_type(dtype, dims);
}

const Attribute* parse_attribute(Lexer& lexer, Context& context, int nesting) {
  check_nesting(nesting);
  if (lexer.at("\"")) return context.string(lexer.string());
  if (lexer.accept("[")) return parse_numbers(lexer, context, false);
  if (lexer.accept("floats[")) return parse_numbers(lexer, context, true);
  if (lexer.accept("(")) {
    const std::vector<const Attribute*> items = parse_attributes(lexer, context, ")", nesting);
    return context.attr({OAR_ATTR_ARRAY, items.data(), items.size()});
  }
  if (lexer.accept("#")) {
    const Attribute* name = context.string(lexer.identifier());
    std::vector<const Attribute*> parts;
    if (lexer.accept("<")) parts = parse_attributes(lexer, context, ">", nesting);
    parts.insert(parts.begin(), name);
    return context.attr({OAR_ATTR_DIALECT, parts.data(), parts.size()});
  }
  if (lexer.peek_word() == "true" || lexer.peek_word() == "false") {
    const int64_t value = lexer.word() == "true" ? 1 : 0;
    return context.attr({OAR_ATTR_BOOL, &value});
  }
  if (lexer.at_integer()) {
    const int64_t value = lexer.integer();
    return context.attr({OAR_ATTR_INT, &value});
  }
  if (lexer.at_number()) {
    const double value = lexer.real();
    return context.attr({OAR_ATTR_FLOAT, &value});
  }
  if (!lexer.at("!") && lexer.peek_word() != "list" &&
      dtype_named(lexer.peek_word()) == DType::kNone) {
    lexer.fail_expecting("a number, a quoted string, true, false, a list or a type");
  }
  const Type* type = parse_type(lexer, context, nesting);
  return context.attr({OAR_ATTR_TYPE, &type});
}

}  // namespace oarlock::ir
