#include "ir/options.hpp"

#include <strings.h>

#include <charconv>

using namespace oarlock;
using namespace oarlock::ir;

namespace {

template <class T>
const Attribute* parse_number(Context& context, const OptionRecord& option, std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc() && end == text.end(), "the option '", option.name, "' takes ",
          option.kind == OAR_ATTR_INT ? "an integer" : "a number", ", not '", text, "'");
  return context.attr({option.kind, &value});
}

const Attribute* parse_bool(Context& context, const OptionRecord& option, const std::string& text) {
  constexpr const char* kWords[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
  for (size_t i = 0; i < std::size(kWords); ++i) {
    const auto value = static_cast<int64_t>(i % 2);
    if (strcasecmp(kWords[i], text.c_str()) == 0) return context.attr({OAR_ATTR_BOOL, &value});
  }
  fail("the option '", option.name, "' takes true or false, not '", text, "'");
}

}  // namespace

void oar_options::set(const OptionRecord& option, std::string_view text) {
  const Attribute*& value = values_[option.name];
  switch (option.kind) {
    case OAR_ATTR_BOOL:
      value = parse_bool(context_, option, std::string(text));
      break;
    case OAR_ATTR_INT:
      value = parse_number<int64_t>(context_, option, text);
      break;
    case OAR_ATTR_FLOAT:
      value = parse_number<double>(context_, option, text);
      break;
    case OAR_ATTR_STRING:
      value = context_.string(text);
      break;
    default:
      fail("the option '", option.name, "' is not a bool, an int, a float or a string");
  }
}

const Attribute* oar_options::find(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : found->second;
}
