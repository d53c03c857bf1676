// A PIR program as operators over variables. An in-place operator's result is the variable that it
// overwrites, so that later uses of either id see the new value.
#pragma once

#include <string>
#include <vector>

#include "json.hpp"

namespace oarlock::pir_json {

using VariableId = int64_t;
inline constexpr VariableId kOmitted = 0;

struct Definition {
  VariableId id;
  Json type;
};

struct Region;

struct Node {
  Json json;
  std::string_view kind;  // As in the file: "1.add_".
  std::string name;       // As in a program: "paddle.add".
  std::vector<VariableId> operands;
  std::vector<Definition> results;
  std::vector<Region> regions;
};

struct Region {
  std::vector<Definition> arguments;
  std::vector<Node> nodes;
  std::vector<VariableId> overwritten;  // Nested regions included.
};

Region parse_graph(Json document);

}  // namespace oarlock::pir_json
