#include "graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "oarlock/paddle/variables.hpp"
#include "oarlock/sdk/format_limits.hpp"

namespace oarlock::pir_json {
namespace {

using namespace sdk;

std::string name_for(std::string_view kind) {
  if (kind == "p") return "builtin.get_parameter";
  if (kind == "0.combine") return "paddle.combine";
  if (kind == "0.split") return "paddle.vec_split";
  if (kind == "0.slice") return "paddle.vec_slice";
  if (kind == "1.assign_out_") return "paddle.assign";
  const size_t dot = kind.find('.');
  require(dot != kind.npos, "the graph is malformed: '", kind, "' is not an operator's name");
  std::string_view name = kind.substr(dot + 1);
  if (name.ends_with('_')) name.remove_suffix(1);
  const std::string_view dialect = kind.substr(0, dot);
  return cat(dialect == "1"   ? "paddle."
             : dialect == "0" ? "paddle_builtin."
             : dialect == "2" ? "paddle_cf."
                              : "paddle_custom.",
             name);
}

// The operand that the first result overwrites, if any.
std::optional<size_t> overwritten_operand(std::string_view kind) {
  if (kind == "1.assign_out_" || kind == "1.where_") return 1;
  if (kind == "1.array_pop") return 0;
  // These overwrite only statistics, and only in training.
  for (const char* word : {"batch_norm", "quantize", "moving_average"}) {
    if (kind.find(word) != kind.npos) return std::nullopt;
  }
  return kind.ends_with('_') ? std::optional<size_t>(0) : std::nullopt;
}

class Parser {
 public:
  Region parse_region(Json json, int depth) {
    require(depth <= paddle::kMaxNesting, "control flow is nested deeper than ",
            paddle::kMaxNesting, " levels");
    Region region;
    const JsonArray blocks = as_array(member(json, "blocks"));
    require(blocks.size() <= 1, "a region has more than one block");
    for (const Json block : blocks) {
      for (const Json argument : as_array(member(block, "args"))) {
        region.arguments.push_back({as_int(member(argument, "#")), member(argument, "TT")});
      }
      for (const Json op : as_array(member(block, "ops"))) {
        region.nodes.push_back(parse_node(op, region, depth));
      }
    }
    std::ranges::sort(region.overwritten);
    const auto repeats = std::ranges::unique(region.overwritten);
    region.overwritten.erase(repeats.begin(), repeats.end());
    return region;
  }

 private:
  static Definition parse_result(Json json) {
    return {as_int(member(json, "%")), member(json, "TT")};
  }

  Node parse_node(Json json, Region& region, int depth) {
    check_operator_count(++operators_);
    Node node{json, kind_of(json), name_for(kind_of(json))};
    if (node.kind == "p") {
      node.results.push_back(parse_result(member(json, "O")));
      return node;
    }
    for (const Json operand : as_array(member(json, "I"))) {
      const VariableId id = as_int(member(operand, "%"));
      const auto alias = aliases_.find(id);
      node.operands.push_back(alias == aliases_.end() ? id : alias->second);
    }
    for (const Json result : as_array(member(json, "O")))
      node.results.push_back(parse_result(result));
    const std::optional<size_t> target = overwritten_operand(node.kind);
    if (target && *target < node.operands.size() && node.operands[*target] != kOmitted &&
        !node.results.empty() && node.results[0].id != kOmitted) {
      aliases_[node.results[0].id] = node.operands[*target];
      node.results[0].id = node.operands[*target];
      region.overwritten.push_back(node.results[0].id);
    }
    if (const std::optional<Json> regions = find_member(json, "regions")) {
      for (const Json nested : as_array(*regions)) {
        const auto& inner = node.regions.emplace_back(parse_region(nested, depth + 1)).overwritten;
        region.overwritten.insert(region.overwritten.end(), inner.begin(), inner.end());
      }
    }
    return node;
  }

  std::unordered_map<VariableId, VariableId> aliases_;
  size_t operators_ = 0;
};

}  // namespace

Region parse_graph(Json document) {
  std::string_view magic;
  require(document["base_code"]["magic"].get(magic) == simdjson::SUCCESS && magic == "pir",
          "it is JSON, but not a Paddle graph: base_code.magic is not \"pir\"");
  return Parser().parse_region(item(member(member(document, "program"), "regions"), 0), 0);
}

}  // namespace oarlock::pir_json
