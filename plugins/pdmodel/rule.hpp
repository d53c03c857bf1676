// How one legacy operator maps to one `paddle` operator. The reader and the writer share the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace oarlock::pdmodel {

using IntList = std::vector<int64_t>;
// A class of its own: libstdc++ 12 takes a variant of only its own types for one whose copy cannot
// fail, and crashes when it does.
struct FloatList : std::vector<double> {
  using vector::vector;
  FloatList(vector items) : vector(std::move(items)) {}  // NOLINT(google-explicit-constructor)
};
using Literal = std::variant<bool, int64_t, double, std::string, IntList, FloatList>;

// The kinds of legacy attribute. A dtype is stored as an int and becomes a string.
enum class Kind { kBool, kInt, kLong, kFloat, kString, kDtype, kInts, kLongs, kFloats };

struct Field {
  std::string_view name;
  std::string_view legacy_name;
  Kind kind{};
  std::optional<Literal> fallback;  // What an operator that lacks the attribute means.
};

struct Slot {
  std::string_view name;  // Empty where the legacy operator has nothing.
  bool is_list = false;
  bool is_training_state = false;  // A result that inference leaves as it was stored.
};

// An operand is the first of its slots that is filled, else its attribute, else omitted.
struct OperandRule {
  std::vector<Slot> slots;
  std::optional<Field> field;
};

struct Rule {
  std::string_view legacy_name;
  std::string_view name;
  std::vector<OperandRule> operands;
  std::vector<Field> attributes;
  std::vector<Slot> results;
};

// The text of every rule; rule_table.cpp explains the notation.
std::span<const std::string_view> rule_texts();

// Null if there is none. A rule is parsed when it is first asked for, on any thread.
const Rule* find_rule(std::string_view legacy_name);

// The first rule that gives the `paddle` operator `name`, or null.
const Rule* find_rule_giving(std::string_view name);

}  // namespace oarlock::pdmodel
