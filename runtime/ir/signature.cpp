#include "ir/signature.hpp"

#include <algorithm>

#include "ir/attribute_parser.hpp"
#include "ir/printer.hpp"

namespace oarlock::ir {
namespace {

// Indexed by OAR_ATTR_ value.
constexpr std::string_view kKindNames[] = {"any",  "bool",   "int",  "float", "string",
                                           "ints", "floats", "type", "array"};

uint32_t parse_since(Lexer& lexer) {
  return lexer.accept("@") ? static_cast<uint32_t>(lexer.integer()) : 1;
}

const Attribute* coerce(Context& context, const Attribute* value, const AttrSpec& spec) {
  const int32_t kind = value->info.kind;
  if (spec.kind == 0 || (kind == spec.kind && spec.choices.empty())) return value;
  if (kind == spec.kind && std::ranges::count(spec.choices, value->string()) > 0) return value;
  if ((kind == OAR_ATTR_INT && spec.kind == OAR_ATTR_FLOAT) ||
      (kind == OAR_ATTR_INTS && spec.kind == OAR_ATTR_FLOATS)) {
    const Ints ints = value->items<int64_t>();
    const std::vector<double> floats(ints.begin(), ints.end());
    return context.attr({spec.kind, floats.data(), floats.size()});
  }
  const auto is_list = [](int32_t of) {
    return of == OAR_ATTR_INTS || of == OAR_ATTR_FLOATS || of == OAR_ATTR_ARRAY;
  };
  if (is_list(kind) && is_list(spec.kind) && value->info.count == 0)
    return context.attr({spec.kind});
  std::string got;
  print_attribute(got, *value);
  const std::string wanted = spec.choices.empty() ? cat("of kind ", kKindNames[spec.kind])
                                                  : "one of " + comma_separated(spec.choices);
  fail("the attribute '", spec.name, "' must be ", wanted, ", not ", got.substr(0, 100));
}

AttrSpec parse_attr(Lexer& lexer) {
  static Context* const defaults = new Context;
  AttrSpec spec{std::string(lexer.identifier())};
  spec.is_optional = lexer.accept("?");
  spec.since = parse_since(lexer);
  lexer.expect(":");
  do {
    spec.choices.emplace_back(lexer.at("\"") ? lexer.string() : lexer.identifier());
  } while (lexer.accept("|"));
  spec.kind = OAR_ATTR_STRING;
  if (spec.choices.size() == 1) {
    spec.kind = static_cast<int32_t>(std::ranges::find(kKindNames, spec.choices[0]) - kKindNames);
    require(spec.kind <= OAR_ATTR_ARRAY, "there is no attribute kind '", spec.choices[0], "'");
    spec.choices.clear();
  }
  if (lexer.accept("=")) {
    const bool is_bare_choice = !spec.choices.empty() && !lexer.at("\"");
    const Attribute* value =
        is_bare_choice ? defaults->string(lexer.identifier()) : parse_attribute(lexer, *defaults);
    spec.default_value = coerce(*defaults, value, spec);
  }
  return spec;
}

// Types and arrays point into their context, so they move to another one through their text.
const Attribute* in_context(Context& context, const Attribute& value) {
  if (value.info.kind < OAR_ATTR_TYPE) return context.attr(value.info);
  std::string text;
  print_attribute(text, value);
  Lexer lexer(text);
  return parse_attribute(lexer, context);
}

}  // namespace

Signature::Signature(std::string_view text) {
  Lexer lexer(text);
  const auto at_part_end = [&] {
    return lexer.at_end() || lexer.at(";") || lexer.at("->") || lexer.at("{");
  };
  const auto each_item = [&](const auto& parse_item) {
    if (at_part_end()) return;
    do {
      parse_item();
    } while (lexer.accept(","));
  };

  each_item([&] {
    require(!last_operand_repeats, "only the last operand may repeat");
    OperandSpec& spec = operands.emplace_back();
    spec.contents_give_shape = lexer.accept("$");
    spec.only_shape_is_read = lexer.accept("#");
    spec.name = lexer.identifier();
    spec.is_optional = lexer.accept("?");
    last_operand_repeats = lexer.accept("*");
    spec.since = parse_since(lexer);
  });
  if (lexer.accept(";")) {
    each_item([&] {
      if (lexer.accept("...")) {
        admits_other_attrs = true;
      } else {
        attrs.push_back(parse_attr(lexer));
      }
    });
  }
  if (lexer.accept("->")) {
    results.clear();
    each_item([&] {
      if (lexer.accept_word("none")) return;
      require(!last_result_repeats, "only the last result may repeat");
      has_dynamic_result |= lexer.accept("~");
      results.emplace_back(lexer.identifier());
      last_result_repeats = lexer.accept("*");
    });
  }
  if (lexer.accept("{")) {
    lexer.list_until("}", [&] {
      lexer.identifier();
      ++region_count;
    });
  }
  if (!lexer.at_end()) lexer.fail_expecting("the end");
}

void Signature::complete_operands(std::vector<Value*>& values) const {
  const size_t single_count = operands.size() - (last_operand_repeats ? 1 : 0);
  while (values.size() > single_count && !last_operand_repeats && !values.back()) values.pop_back();
  require(last_operand_repeats || values.size() <= single_count, "takes at most ", single_count,
          " operands, not ", values.size());
  if (values.size() < single_count) values.resize(single_count);
  for (size_t i = 0; i < values.size(); ++i) {
    require(values[i] || operand(i).is_optional, "the operand '", operand(i).name, "' is missing");
  }
}

void Signature::complete_attrs(Context& context, std::vector<oar_named_attr>& given) const {
  const auto name_of_attr = [](const oar_named_attr& attr) { return from_abi(attr.name); };
  for (oar_named_attr& attr : given) {
    const auto spec = std::ranges::find(attrs, name_of_attr(attr), &AttrSpec::name);
    if (spec == attrs.end()) {
      if (!admits_other_attrs) unsupported("has no attribute '", name_of_attr(attr), "'");
      attr.name = to_abi(context.intern(name_of_attr(attr)));
    } else {
      attr = {to_abi(std::string_view(spec->name)), coerce(context, attr.value, *spec)};
    }
  }
  given.reserve(attrs.size());
  for (const AttrSpec& spec : attrs) {
    if (std::ranges::find(given, spec.name, name_of_attr) != given.end()) continue;
    require(spec.default_value || spec.is_optional, "the attribute '", spec.name, "' is missing");
    if (spec.default_value) {
      given.push_back(
          {to_abi(std::string_view(spec.name)), in_context(context, *spec.default_value)});
    }
  }
}

void Signature::check_result_count(size_t count) const {
  require(last_result_repeats ? count + 1 >= results.size() : count == results.size(), "has ",
          results.size(), " results, not ", count);
}

uint32_t Signature::version_of(const Operation& op) const {
  uint32_t version = 1;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (op.operands[i]) version = std::max(version, operand(i).since);
  }
  for (const AttrSpec& spec : attrs) {
    if (spec.since <= version) continue;
    const Attribute* unused =
        spec.default_value ? in_context(*op.context, *spec.default_value) : nullptr;
    if (op.attr(spec.name) != unused) version = spec.since;
  }
  return version;
}

}  // namespace oarlock::ir
