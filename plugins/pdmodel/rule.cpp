#include "rule.hpp"

#include <charconv>
#include <map>
#include <mutex>
#include <stdexcept>

namespace oarlock::pdmodel {
namespace {

using std::string_view;

string_view trim(string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// The text before and after the first `mark`.
std::pair<string_view, string_view> cut(string_view text, char mark) {
  const size_t at = text.find(mark);
  if (at == string_view::npos) return {trim(text), {}};
  return {trim(text.substr(0, at)), trim(text.substr(at + 1))};
}

std::vector<string_view> split(string_view text, char mark) {
  std::vector<string_view> parts;
  while (!text.empty()) {
    const auto [part, rest] = cut(text, mark);
    parts.push_back(part);
    text = rest;
  }
  return parts;
}

template <typename Number>
Number parse_number(string_view text) {
  Number number{};
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

template <typename Number>
std::vector<Number> parse_numbers(string_view bracketed) {
  std::vector<Number> numbers;
  for (string_view item : split(bracketed.substr(1, bracketed.size() - 2), ' ')) {
    numbers.push_back(parse_number<Number>(item));
  }
  return numbers;
}

Kind parse_kind(string_view word) {
  constexpr string_view kWords[] = {"bool",  "int",  "long",  "float", "string",
                                    "dtype", "ints", "longs", "floats"};
  for (size_t i = 0; i < std::size(kWords); ++i) {
    if (word == kWords[i]) return static_cast<Kind>(i);
  }
  throw std::logic_error("a rule has the unknown kind " + std::string(word));
}

Kind kind_of_literal(string_view text) {
  const bool has_point = text.find('.') != string_view::npos;
  if (text == "true" || text == "false") return Kind::kBool;
  if (text.starts_with('[')) return has_point ? Kind::kFloats : Kind::kInts;
  if (text.find_first_of("-0123456789") != 0) return Kind::kString;
  return has_point ? Kind::kFloat : Kind::kInt;
}

Literal parse_literal(string_view text, Kind kind) {
  switch (kind) {
    case Kind::kBool:
      return text == "true";
    case Kind::kInt:
    case Kind::kLong:
      return parse_number<int64_t>(text);
    case Kind::kFloat:
      return double{parse_number<float>(text)};
    case Kind::kInts:
    case Kind::kLongs:
      return parse_numbers<int64_t>(text);
    case Kind::kFloats:
      return parse_numbers<double>(text);
    default:
      return std::string(text);
  }
}

Field parse_field(string_view text) {
  const auto [head, fallback] = cut(text, '=');
  const auto [names, kind] = cut(head, ':');
  const auto [name, legacy_name] = cut(names, '<');
  Field field{.name = name,
              .legacy_name = legacy_name.empty() ? name : legacy_name,
              .kind = kind.empty() ? kind_of_literal(fallback) : parse_kind(kind)};
  if (!fallback.empty()) field.fallback = parse_literal(fallback, field.kind);
  return field;
}

Slot parse_slot(string_view text) {
  Slot slot{.is_list = text.ends_with('*'), .is_training_state = text.starts_with('~')};
  text.remove_prefix(slot.is_training_state ? 1 : 0);
  text.remove_suffix(slot.is_list ? 1 : 0);
  if (text != "_") slot.name = text;
  return slot;
}

OperandRule parse_operand(string_view text) {
  OperandRule operand;
  for (string_view source : split(text, '|')) {
    if (source.starts_with('@')) {
      operand.field = parse_field(source.substr(1));
    } else if (source != "_") {
      operand.slots.push_back(parse_slot(source));
    }
  }
  return operand;
}

// The legacy name and the `paddle` name.
std::pair<string_view, string_view> parse_names(string_view text) {
  const auto [legacy_name, name] = cut(cut(text, '(').first, ' ');
  return {legacy_name, name.empty() ? legacy_name : name};
}

Rule parse_rule(string_view text) {
  Rule rule;
  std::tie(rule.legacy_name, rule.name) = parse_names(text);
  const bool is_unary = text.find('(') == string_view::npos;
  const auto [arguments, results] = cut(is_unary ? "X)" : cut(text, '(').second, ')');
  const auto [operands, attributes] = cut(arguments, ';');
  for (string_view item : split(operands, ',')) rule.operands.push_back(parse_operand(item));
  for (string_view item : split(attributes, ',')) rule.attributes.push_back(parse_field(item));
  for (string_view item : split(results.empty() ? "Out" : results, ',')) {
    rule.results.push_back(parse_slot(item));
  }
  return rule;
}

const Rule* parsed(string_view text) {
  static std::mutex mutex;
  static auto& rules = *new std::map<const char*, Rule>;  // Outlives threads that load at exit.
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = rules.try_emplace(text.data());
  if (is_new) entry->second = parse_rule(text);
  return &entry->second;
}

}  // namespace

const Rule* find_rule(string_view legacy_name) {
  for (string_view text : rule_texts()) {
    if (text.starts_with(legacy_name) && parse_names(text).first == legacy_name)
      return parsed(text);
  }
  return nullptr;
}

const Rule* find_rule_giving(string_view name) {
  for (string_view text : rule_texts()) {
    if (parse_names(text).second == name) return parsed(text);
  }
  return nullptr;
}

}  // namespace oarlock::pdmodel
