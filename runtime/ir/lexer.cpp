#include "ir/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "ir/variable.hpp"

namespace oarlock::ir {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_char(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.';
}

// -1 unless `digits` starts with two hexadecimal digits.
int hex_pair(std::string_view digits) {
  uint8_t byte = 0;
  const char* first = digits.data();
  return digits.size() >= 2 && std::from_chars(first, first + 2, byte, 16).ptr == first + 2 ? byte
                                                                                            : -1;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && text[0] != '.' &&
         std::ranges::all_of(text, is_word_char);
}

Lexer::Lexer(std::string_view text) : text_(text), rest_(text) {
  advance(at(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void Lexer::advance(size_t count) {
  for (;;) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n", count), rest_.size()));
    if (!at("//")) return;
    count = rest_.find('\n');
  }
}

bool Lexer::accept(std::string_view token) {
  if (!at(token)) return false;
  advance(token.size());
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail_expecting(cat("'", token, "'"));
}

std::string_view Lexer::peek_word() const {
  return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_char)};
}

std::string_view Lexer::word() {
  const std::string_view found = peek_word();
  if (found.empty()) fail_expecting("a name");
  advance(found.size());
  return found;
}

std::string_view Lexer::identifier() {
  if (!is_identifier(peek_word())) fail_expecting("a name");
  return word();
}

bool Lexer::at_number() const {
  return !at_end() && (is_digit(rest_[0]) || rest_[0] == '-' || rest_[0] == '.' ||
                       peek_word() == "inf" || peek_word() == "nan");
}

std::string_view Lexer::number_text() const {
  return {rest_.begin(), std::ranges::find_if_not(rest_, [](char c) {
            return is_word_char(c) || c == '-' || c == '+';
          })};
}

bool Lexer::at_integer() const {
  return at_number() && number_text().find_first_of(".eEn") == std::string_view::npos;
}

template <class T>
T Lexer::number(std::string_view what) {
  T value{};
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error != std::errc()) fail_expecting(what);
  advance(end - rest_.data());
  return value;
}
template int64_t Lexer::number(std::string_view);
template uint64_t Lexer::number(std::string_view);
template float Lexer::number(std::string_view);
template double Lexer::number(std::string_view);

std::string Lexer::string() {
  if (!at("\"")) fail_expecting("a string");
  std::string value;
  for (size_t i = 1; i < rest_.size() && rest_[i] != '\n'; ++i) {
    const std::string_view tail = rest_.substr(i);
    if (tail[0] == '"') {
      advance(i + 1);
      return value;
    }
    if (tail[0] != '\\') {
      value += tail[0];
    } else if (tail.starts_with("\\x") && hex_pair(tail.substr(2)) >= 0) {
      value += static_cast<char>(hex_pair(tail.substr(2)));
      i += 3;
    } else {
      const size_t escape = tail.size() > 1 ? std::string_view("\"\\nt").find(tail[1]) : tail.npos;
      if (escape == tail.npos)
        fail_expecting(R"(a string whose escapes are \", \\, \n, \t or \xNN)");
      value += "\"\\\n\t"[escape];
      ++i;
    }
  }
  fail_expecting("a string that ends on its line");
}

Variable Lexer::hex_bytes() {
  const size_t end = at("x\"") ? rest_.find('"', 2) : rest_.npos;
  if (end == rest_.npos || end % 2 != 0) fail_expecting("x\"...\" with two digits for each byte");
  const auto count = static_cast<int64_t>(end / 2 - 1);
  Variable bytes = new_tensor(DType::kU8, Dims{count});
  auto* out = bytes.tensor().data<uint8_t>();
  for (int64_t i = 0; i < count; ++i) {
    const int byte = hex_pair(rest_.substr(2 + 2 * i));
    if (byte < 0) fail_expecting("only hexadecimal digits");
    out[i] = static_cast<uint8_t>(byte);
  }
  advance(end + 1);
  return bytes;
}

std::string Lexer::describe(const char* position) const {
  const std::string_view before(text_.data(), position);
  return cat("line ", std::ranges::count(before, '\n') + 1, ", column ",
             before.size() - before.rfind('\n'));
}

void Lexer::fail_expecting(std::string_view what) const {
  const std::string_view line = rest_.substr(0, std::min<size_t>(rest_.find_first_of("\r\n"), 24));
  fail("expected ", what, ", found ", at_end() ? "the end" : cat("'", line, "'"));
}

}  // namespace oarlock::ir
