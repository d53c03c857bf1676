// A JSON document under construction. nlohmann::json allocates in its destructor, which ends the
// process when memory has run out, so here it only spells the scalars.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::pir_json {

// NOLINTBEGIN(google-explicit-constructor): documents are written as nested braces.
class Tree {
 public:
  Tree(bool flag) : text_(flag ? "true" : "false") {}
  Tree(int number) : Tree(int64_t{number}) {}
  Tree(int64_t number) : text_(std::to_string(number)) {}
  Tree(double number);
  // Fails unless it is UTF-8.
  Tree(std::string_view text);
  Tree(const char* text) : Tree(std::string_view(text)) {}
  Tree(const std::string& text) : Tree(std::string_view(text)) {}
  template <class Item>
  Tree(const std::vector<Item>& items) : kind_(Kind::kArray), items_(items.begin(), items.end()) {}
  // An object if every item is a key and a value, and otherwise an array.
  Tree(std::initializer_list<Tree> items);
  // NOLINTEND(google-explicit-constructor)

  static Tree array(std::initializer_list<Tree> items = {}) { return std::vector<Tree>(items); }

  void push_back(Tree item) { items_.push_back(std::move(item)); }
  Tree& back() { return items_.back(); }
  // Adds the key if the object lacks it.
  Tree& operator[](std::string_view key);

  void append_to(std::string& text) const;

 private:
  enum class Kind { kScalar, kArray, kObject };

  Kind kind_ = Kind::kScalar;
  std::string text_;
  std::vector<Tree> items_;  // An object's are arrays of a key and a value.
};

}  // namespace oarlock::pir_json
