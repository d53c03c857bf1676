// The tokens of the text form and of signatures. White space and // comments lie between them.
#pragma once

#include <string>
#include <string_view>

#include "ir/support.hpp"

namespace oarlock::ir {

bool is_identifier(std::string_view text);

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  bool at_end() const { return rest_.empty(); }
  bool at(std::string_view token) const { return rest_.starts_with(token); }
  bool accept(std::string_view token);
  void expect(std::string_view token);
  // Unlike `accept`, only a whole identifier.
  bool accept_word(std::string_view word) { return peek_word() == word && accept(word); }
  // Letters, digits, dots and underscores.
  std::string_view peek_word() const;
  std::string_view word();
  std::string_view identifier();

  bool at_number() const;
  // Whether the number ahead has neither a point nor an exponent.
  bool at_integer() const;
  int64_t integer() { return number<int64_t>("an integer of at most 64 bits"); }
  uint64_t unsigned_integer() { return number<uint64_t>("an unsigned integer of at most 64 bits"); }
  float single() { return number<float>("a number within the range of f32"); }
  double real() { return number<double>("a number"); }
  std::string string();
  // The bytes of x"00ff".
  Variable hex_bytes();

  // Items with commas between, and then `close`.
  template <class ParseItem>
  void list_until(std::string_view close, const ParseItem& parse_item) {
    if (accept(close)) return;
    do {
      parse_item();
    } while (accept(","));
    expect(close);
  }

  const char* position() const { return rest_.data(); }
  // "line 3, column 14"
  std::string describe(const char* position) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  template <class T>
  T number(std::string_view what);
  std::string_view number_text() const;
  void advance(size_t count);

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace oarlock::ir
