#include "option_values.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "oarlock/sdk/text.hpp"

namespace oarlock::cli {
namespace {

constexpr int64_t kFree = -1;

[[noreturn]] void reject(std::string_view option, std::string_view wanted, std::string_view text) {
  throw UsageError(cat(option, " takes ", wanted, "; got \"", text, "\""));
}

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  text = trim(text);
  T value;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

double bytes_in(std::string unit) {
  for (char& letter : unit) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (unit.empty() || unit == "b") return 1;
  const size_t prefix = std::string_view("kmgt").find(unit[0]);
  if (prefix == std::string_view::npos) return 0;
  const std::string rest = unit.substr(1);
  const int base = rest == "b" ? 1000 : rest.empty() || rest == "i" || rest == "ib" ? 1024 : 0;
  return std::pow(base, prefix + 1);
}

std::pair<std::string, Shape> parse_named_shape(std::string_view option, std::string_view text,
                                                int64_t least) {
  const size_t equals = text.rfind('=');
  Shape shape;
  for (std::string_view rest = trim(text.substr(equals + 1), " \t\r\n[]()"); !rest.empty();) {
    const size_t end = std::min(rest.find_first_of(",xX"), rest.size());
    const std::string_view word = trim(rest.substr(0, end));
    const std::optional<int64_t> size = word == "?" ? kFree : parse_number<int64_t>(word);
    if (!size || *size < least) reject(option, "sizes as in x=1,3,48,192", text);
    shape.push_back(*size);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return {std::string(trim(text.substr(0, equals == text.npos ? 0 : equals))), shape};
}

}  // namespace

int parse_count(std::string_view option, std::string_view text) {
  const int count = parse_number<int>(text).value_or(0);
  if (count < 1) reject(option, "a positive whole number", text);
  return count;
}

double parse_share(std::string_view option, std::string_view text) {
  const double share = parse_number<double>(text).value_or(-1);
  if (!(share >= 0)) reject(option, "a number such as 0.001", text);
  return share;
}

std::chrono::duration<double> parse_seconds(std::string_view option, std::string_view text) {
  const double seconds = parse_number<double>(text).value_or(0);
  if (!(seconds > 0)) reject(option, "seconds, such as 30 or 0.5", text);
  return std::chrono::duration<double>(seconds);
}

size_t parse_size(std::string_view option, std::string_view text) {
  const size_t digits = text.find_last_of("0123456789") + 1;
  const double bytes = parse_number<double>(text.substr(0, digits)).value_or(0) *
                       bytes_in(std::string(trim(text.substr(digits))));
  if (!(bytes >= 1 && bytes < 0x1p63)) reject(option, "bytes, or a size such as 512MiB", text);
  return static_cast<size_t>(bytes);
}

void add_option(std::string_view text, Options& options) {
  const size_t equals = text.find('=');
  if (equals == text.npos || equals == 0) reject("--option", "KEY=VALUE", text);
  options[std::string(trim(text.substr(0, equals)))] = trim(text.substr(equals + 1));
}

void add_shape(std::string_view text, std::map<std::string, Shape>& shapes) {
  if (!shapes.insert(parse_named_shape("--shape", text, 0)).second)
    reject("--shape", "each input once", text);
}

void add_pin(std::string_view text, std::map<std::string, Shape>& pins) {
  const auto pin = parse_named_shape("--pin", text, kFree);
  if (pin.first.empty()) reject("--pin", "an input's name, as in x=1,3,48,192", text);
  if (!pins.insert(pin).second) reject("--pin", "each input once", text);
}

}  // namespace oarlock::cli
