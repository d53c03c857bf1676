#include "tree.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "oarlock/sdk/error.hpp"

namespace oarlock::pir_json {

Tree::Tree(double number) : text_(nlohmann::json(number).dump()) {}

Tree::Tree(std::string_view text) {
  try {
    text_ = nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    sdk::fail("JSON cannot hold the program: one of its names is not UTF-8");
  }
}

Tree::Tree(std::initializer_list<Tree> items) : items_(items) {
  const auto is_member = [](const Tree& item) {
    return item.items_.size() == 2 && item.items_[0].text_.starts_with('"');
  };
  kind_ = std::ranges::all_of(items, is_member) ? Kind::kObject : Kind::kArray;
}

Tree& Tree::operator[](std::string_view key) {
  const Tree quoted(key);
  for (Tree& member : items_) {
    if (member.items_[0].text_ == quoted.text_) return member.back();
  }
  return items_.emplace_back(array({quoted, array()})).back();
}

void Tree::append_to(std::string& text) const {
  if (kind_ == Kind::kScalar) {
    text += text_;
    return;
  }
  text += kind_ == Kind::kObject ? '{' : '[';
  for (const Tree& item : items_) {
    if (&item != items_.data()) text += ',';
    if (kind_ == Kind::kObject) text += item.items_[0].text_ + ':';
    (kind_ == Kind::kObject ? item.items_[1] : item).append_to(text);
  }
  text += kind_ == Kind::kObject ? '}' : ']';
}

}  // namespace oarlock::pir_json
