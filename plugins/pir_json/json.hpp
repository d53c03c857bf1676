// simdjson's document, with failures as errors that say what was expected.
#pragma once

#include <simdjson.h>

#include <optional>

#include "oarlock/sdk/error.hpp"

namespace oarlock::pir_json {

using Json = simdjson::dom::element;
using JsonArray = simdjson::dom::array;

template <class T>
T as(Json json, const char* description) {
  T value{};
  sdk::require(json.get(value) == simdjson::SUCCESS, "the graph is malformed: expected ",
               description);
  return value;
}

inline JsonArray as_array(Json json) { return as<JsonArray>(json, "a list"); }
inline std::string_view as_string(Json json) { return as<std::string_view>(json, "a string"); }
inline int64_t as_int(Json json) {
  return json.is_bool() ? as<bool>(json, "") : as<int64_t>(json, "an integer");
}

inline std::optional<Json> find_member(Json object, std::string_view key) {
  Json value;
  return object.at_key(key).get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

inline Json member(Json object, std::string_view key) {
  const std::optional<Json> value = find_member(object, key);
  sdk::require(value.has_value(), "the graph is malformed: the key \"", key, "\" is missing");
  return *value;
}

inline Json item(Json array, size_t index) {
  Json value;
  sdk::require(array.at(index).get(value) == simdjson::SUCCESS,
               "the graph is malformed: expected a list of at least ", index + 1, " items");
  return value;
}

// Operators, types and attributes all keep their kind under this key.
inline std::string_view kind_of(Json object) { return as_string(member(object, "#")); }

}  // namespace oarlock::pir_json
