// It needs no grammar: what follows the same tokens elsewhere is likely to fit here too.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <vector>

#include "mutators.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::fuzz {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}
bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) || is_one_of(letter, "_.%!#+-");
}
bool opens(std::string_view token) { return is_one_of(token[0], "([{<"); }
bool closes(std::string_view token) { return is_one_of(token[0], ")]}>"); }
bool is_number(std::string_view token) { return is_one_of(token[0], "-0123456789?"); }
bool is_flag(std::string_view token) { return token == "true" || token == "false"; }
bool is_atom(std::string_view token) { return token[0] == '"' || is_in_word(token[0]); }

// Views of `text`, without its spaces.
Tokens split(std::string_view text) {
  Tokens tokens;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = start + 1;
    if (text[start] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else if (is_in_word(text[start])) {
      while (end < text.size() && is_in_word(text[end])) ++end;
    }
    if (text[start] != ' ') tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

// The list item, member or line that starts at token `first`.
std::string_view item_at(const Tokens& tokens, size_t first) {
  size_t end = first;
  for (int depth = 0; end < tokens.size(); ++end) {
    if (depth == 0 && (closes(tokens[end]) || is_one_of(tokens[end][0], ",\n"))) break;
    depth += opens(tokens[end]) - closes(tokens[end]);
  }
  return {tokens[first].begin(), end == first ? tokens[first].begin() : tokens[end - 1].end()};
}

bool starts_item(const Tokens& tokens, size_t i) {
  return !closes(tokens[i]) &&
         (i == 0 || opens(tokens[i - 1]) || is_one_of(tokens[i - 1][0], ",\n"));
}

// tokens.size() if none fits.
template <class Predicate>
size_t pick_where(const Tokens& tokens, Random& random, const Predicate& fits) {
  size_t chosen = tokens.size(), seen = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (fits(i) && random.one_in(++seen)) chosen = i;
  }
  return chosen;
}

bool follow_the_same(const Tokens& a, size_t i, const Tokens& b, size_t j, size_t count) {
  return i >= count && j >= count && std::equal(&a[i - count], &a[i], &b[j - count]);
}

std::string changed_value(std::string_view token, Random& random) {
  if (is_flag(token)) return token == "true" ? "false" : "true";
  if (token.find_first_of(".e") != std::string_view::npos) {
    const double real = edge_real(random);
    return std::isfinite(real) ? std::to_string(real) : "1e308";
  }
  int64_t value = 0;
  std::from_chars(token.data(), token.data() + token.size(), value);
  return cat(edge_integer(random, value));
}

}  // namespace

std::string mutate_tokens(std::string input, std::string_view other, Random& random) {
  const Tokens tokens = split(input);
  if (tokens.empty() || random.one_in(50)) return mutate_bytes(std::move(input));
  const Tokens gifts = other.empty() || random.one_in(2) ? tokens : split(other);
  const auto replaced = [&](std::string_view part, std::string_view with) {
    return std::string(input).replace(part.data() - input.data(), part.size(), with);
  };
  const auto pick_token = [&](const auto& fits) {
    return pick_where(tokens, random, fits) % tokens.size();
  };

  const size_t mutation = random.below(12);
  if (mutation < 5) {
    const size_t at =
        pick_token([&](size_t i) { return is_number(tokens[i]) || is_flag(tokens[i]); });
    return replaced(tokens[at], changed_value(tokens[at], random));
  }
  if (mutation < 8) {
    const size_t at = pick_token([&](size_t i) { return is_atom(tokens[i]); });
    const size_t context = random.below(4);
    const size_t gift = pick_where(gifts, random, [&](size_t i) {
      const bool starts_alike = (gifts[i][0] == '%') == (tokens[at][0] == '%');
      return is_atom(gifts[i]) && starts_alike && gifts[i] != tokens[at] &&
             follow_the_same(tokens, at, gifts, i, context);
    });
    return replaced(tokens[at], gift < gifts.size() ? std::string(gifts[gift])
                                                    : mutate_bytes(std::string(tokens[at])));
  }

  const size_t at = pick_token([&](size_t i) { return starts_item(tokens, i); });
  const std::string_view item = item_at(tokens, at);
  const std::string_view separator = at == 0 || tokens[at - 1] == "\n" ? "\n" : ",";
  if (mutation == 8) {
    // One comma goes with it.
    if (at > 0 && tokens[at - 1] == ",") return replaced({tokens[at - 1].begin(), item.end()}, "");
    return replaced({item.data(), item.size() + (item.data()[item.size()] == ',')}, "");
  }
  const size_t gift = pick_where(gifts, random, [&](size_t i) {
    if (!starts_item(gifts, i)) return false;
    if (separator == "\n") return i == 0 || gifts[i - 1] == "\n";
    if (!opens(tokens[at])) return gifts[i][0] == tokens[at][0];
    return i + 2 < gifts.size() && at + 2 < tokens.size() &&
           follow_the_same(tokens, at + 2, gifts, i + 2, 2);
  });
  const std::string_view added =
      mutation == 9 || gift == gifts.size() ? item : item_at(gifts, gift);
  return replaced(item, mutation == 11 ? std::string(added) : cat(item, separator, added));
}

}  // namespace oarlock::fuzz
