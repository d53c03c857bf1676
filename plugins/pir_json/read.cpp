#include <algorithm>
#include <set>

#include "decode.hpp"
#include "format.hpp"
#include "graph.hpp"
#include "oarlock/paddle/variables.hpp"
#include "oarlock/paddle/weights.hpp"
#include "oarlock/sdk/format_limits.hpp"

namespace oarlock::pir_json {
namespace {

using namespace sdk;

std::string_view text_attribute(const Node& node, std::string_view name) {
  const std::optional<Json> attribute = find_attribute(node.json, "A", name);
  require(attribute.has_value(), "the attribute '", name, "' is missing");
  return as_string(member(*attribute, "D"));
}

int64_t column_of(const Node& node) {
  const std::optional<Json> column = find_attribute(node.json, "A", "col");
  return column ? as_int(member(*column, "D")) : 0;
}

bool is_input_or_weight(const Node& node) {
  return node.kind == "p" || node.kind == "1.data" || node.kind == "1.feed";
}

std::string_view variable_name(const Node& node) {
  return node.kind == "p" ? as_string(item(member(node.json, "A"), 3))
                          : text_attribute(node, "name");
}

bool is_stored(const Node& node) {
  if (node.kind == "p") {
    // An export that is not trainable has no flags.
    const std::optional<Json> flags = find_member(node.json, "OA");
    return flags ? as_int(item(*flags, 0)) != 0
                 : !variable_name(node).ends_with("_non_persistable");
  }
  const std::optional<Json> flags =
      node.kind == "1.data" ? find_attribute(node.json, "OA", "persistable") : std::nullopt;
  return flags && as_int(member(item(member(*flags, "D"), 0), "D")) != 0;
}

// The reader turns these into builtin operations, or into nothing.
bool is_structural(const Node& node) {
  return is_input_or_weight(node) || node.kind == "1.fetch" || node.kind == "0.shadow_output" ||
         node.kind == "2.yield" || node.kind == "1.create_array" || node.kind == "1.assign_array";
}

void find_unknown(const Region& region, std::set<std::string>& names) {
  for (const Node& node : region.nodes) {
    if (!is_structural(node) && !signature_of(node.name)) names.insert(node.name);
    for (const Region& nested : node.regions) find_unknown(nested, names);
  }
}

bool has_loop(const Region& region) {
  return std::ranges::any_of(region.nodes, [](const Node& node) {
    return node.kind == "1.while" || std::ranges::any_of(node.regions, has_loop);
  });
}

// Before the text is parsed, which takes several times its size. Each operator lists its results.
void check_operator_count_of(std::string_view text) {
  constexpr std::string_view kResultsKey = "O\":";
  if (text.size() / kResultsKey.size() <= OAR_MAX_OPERATORS) return;
  size_t count = 0;
  for (size_t at = 0; (at = text.find(kResultsKey, at + 1)) != text.npos;)
    check_operator_count(++count);
}

class Reader {
 public:
  explicit Reader(Builder& builder) : b_(builder), variables_(builder) {}

  void read(const Region& body, const oar_source& source) {
    std::vector<oar_paddle_weight> weights;
    std::vector<const Node*> inputs;
    for (const Node& node : body.nodes) {
      if (is_stored(node)) {
        weights.push_back(
            {to_abi(variable_name(node)), tensor_type_of(node).abi(), node.kind != "p"});
      } else if (is_input_or_weight(node) && node.kind != "p") {
        inputs.push_back(&node);
      }
    }
    paddle::read_weights(source, weights, b_);
    std::ranges::stable_sort(inputs, {}, [](const Node* node) { return column_of(*node); });
    const bool has_loops = has_loop(body);
    for (const Node* node : inputs) add_input(*node, has_loops);
    try {
      translate(body, true);
    } catch (const Error& error) {
      // A failure may stem from an unknown operator before it, which is the more useful news.
      std::set<std::string> unknown;
      find_unknown(body, unknown);
      if (unknown.empty()) throw;
      std::string list;
      for (const std::string& name : unknown) list += (list.empty() ? "" : ", ") + name;
      unsupported("no plugin defines these operators: ", list, "; then ", error.what());
    }
    variables_.finish_inputs();
    add_outputs();
  }

 private:
  struct Output {
    int64_t column;
    std::string_view name;
    Value value;
  };

  Type tensor_type_of(const Node& node) const {
    const Type type = node.results.empty() ? Type() : decode_type(b_, node.results[0].type);
    if (!type || !type.is_tensor()) {
      unsupported("'", variable_name(node), "' is not a dense tensor of a supported dtype");
    }
    return type;
  }

  void add_input(const Node& node, bool has_loops) {
    const Type tensor = tensor_type_of(node);
    const Type type =
        paddle::dense_tensor_type(b_, tensor, decode_lod_levels(node.results[0].type));
    define(node.results, {variables_.add_input(variable_name(node), type, has_loops)});
  }

  void add_outputs() {
    std::ranges::stable_sort(fetches_, {}, &Output::column);
    b_.set_location("");
    std::set<std::string_view> names;
    for (const Output& output : fetches_.empty() ? shadow_outputs_ : fetches_) {
      if (!names.insert(output.name).second) continue;
      b_.create("builtin.output", {output.value}, {{"name", output.name}});
    }
  }

  // Files of other revisions may list more results, such as XShape, which nothing reads.
  void define(const std::vector<Definition>& definitions, ValueList values) {
    for (size_t i = 0; i < std::min(definitions.size(), values.size()); ++i) {
      if (definitions[i].id != kOmitted && values[i]) variables_.set(definitions[i].id, values[i]);
    }
  }

  Values operands_of(const Node& node) const {
    Values values;
    for (const VariableId id : node.operands) {
      values.push_back(variables_.get(id));
      require(values.back() || id == kOmitted || unstored_.contains(id), "it uses the value ", id,
              ", which nothing defines there");
    }
    return values;
  }

  static Value operand(const Values& operands, size_t index) {
    require(index < operands.size() && operands[index], "operand ", index, " is missing");
    return operands[index];
  }

  // Gives what the region yields.
  Values translate(const Region& region, bool is_outermost = false) {
    for (size_t i = 0; i < region.nodes.size(); ++i) {
      const Node& node = region.nodes[i];
      try {
        if (node.kind == "2.yield") return operands_of(node);
        if (is_input_or_weight(node) || node.kind == "1.fetch" || node.kind == "0.shadow_output") {
          require(is_outermost, "it is inside a region");
          translate_boundary(node);
        } else {
          translate(node);
        }
      } catch (Error& error) {
        error.add_context(
            cat("operator ", i, " (", node.kind.substr(node.kind.find('.') + 1), ")"));
        throw;
      }
    }
    return {};
  }

  void translate_boundary(const Node& node) {
    b_.set_location("");
    if (is_stored(node)) {
      define(node.results, {b_("builtin.get_parameter", {}, {{"name", variable_name(node)}})});
    } else if (node.kind == "p") {
      unstored_.insert(node.results[0].id);
    } else if (!is_input_or_weight(node)) {
      const Value value = operand(operands_of(node), 0);
      const bool is_fetch = node.kind == "1.fetch";
      (is_fetch ? fetches_ : shadow_outputs_)
          .push_back(
              {column_of(node), text_attribute(node, is_fetch ? "name" : "output_name"), value});
      define(node.results, {value});
    }
  }

  void translate(const Node& node) {
    const std::optional<Json> layer = find_attribute(node.json, "A", "struct_name");
    b_.set_location(layer ? as_string(member(*layer, "D")) : "");
    Values operands = operands_of(node);
    if (node.kind == "1.if") return translate_if(node, operand(operands, 0));
    if (node.kind == "1.while") return translate_while(node, operands);
    if (node.kind == "1.assign_array") return define(node.results, {operand(operands, 0)});
    if (node.kind == "1.create_array") {
      return define(node.results, {variables_.undefined(result_types(node).at(0))});
    }
    if (node.kind == "1.array_write_") {
      return define(node.results,
                    {variables_.write_array(operand(operands, 0), operand(operands, 1),
                                            operand(operands, 2))});
    }
    // These name the tensor that they overwrite, but do not read it.
    if (node.kind == "1.assign_value_" || node.kind == "1.full_") operands.clear();
    if (node.kind == "1.assign_out_") operands.resize(1);

    const Attrs attrs = decode_attributes(b_, node.json);
    const Op op = signature_of(node.name)
                      ? b_.create(node.name, operands, attrs)
                      : b_.create_typed(node.name, operands, attrs, result_types(node));
    define(node.results, op.results());
    // The tracer's stand-in for an unassigned variable is a scalar that claims the real type.
    if (node.kind == "1.full" && !node.results.empty() && op.result()) {
      const Type claimed = result_types(node)[0];
      if (claimed.rank() != op.result().rank()) variables_.mark_filler(op.result());
    }
  }

  std::vector<Type> result_types(const Node& node) const {
    std::vector<Type> types;
    for (const Definition& result : node.results) {
      const Type type = decode_type(b_, result.type);
      types.push_back(type ? type : b_.tensor_type(DType::kF32));
    }
    require(!types.empty() || node.kind != "1.create_array", "it has no result");
    return types;
  }

  void translate_if(const Node& node, Value condition) {
    require(node.regions.size() == 2, "it needs two regions");
    const auto branch = [&](const Region& region) {
      const Values yielded = translate(region);
      require(yielded.size() == node.results.size(), "a branch yields ", yielded.size(),
              " values for ", node.results.size(), " results");
      define(node.results, yielded);
    };
    std::set<VariableId> results;
    for (const Definition& result : node.results) results.insert(result.id);
    variables_.build_if(
        condition, [&] { branch(node.regions[0]); }, [&] { branch(node.regions[1]); },
        [&](VariableId id) { return results.contains(id); });
  }

  void translate_while(const Node& node, const Values& operands) {
    require(node.regions.size() == 1, "it needs one region");
    const Region& body = node.regions[0];
    require(operands.size() == body.arguments.size() + 1, "it has ", operands.size(),
            " operands for a condition and ", body.arguments.size(), " arguments");
    std::vector<VariableId> assigned;
    std::map<VariableId, Type> declared;
    for (size_t i = 0; i < body.arguments.size(); ++i) {
      const auto [id, type] = body.arguments[i];
      require(id != kOmitted && declared.emplace(id, decode_type(b_, type)).second,
              "two arguments share an id");
      assigned.push_back(id);
      require(operands[i + 1] || declared[id], "operand ", i + 1, " is missing");
      variables_.set(id, operands[i + 1] ? operands[i + 1] : variables_.undefined(declared[id]));
    }
    std::ranges::copy_if(body.overwritten, std::back_inserter(assigned),
                         [&](VariableId id) { return !declared.contains(id); });
    variables_.build_while({.condition = operand(operands, 0),
                            .assigned = assigned,
                            .escapes = [](VariableId) { return false; },
                            .declared_type = [&](VariableId id) { return declared[id]; },
                            .body =
                                [&] {
                                  const Values yielded = translate(body);
                                  require(yielded.size() == operands.size(), "the body yields ",
                                          yielded.size(), " values instead of ", operands.size());
                                  define(body.arguments, std::span(yielded).subspan(1));
                                  return operand(yielded, 0);
                                }});
    Values results;
    for (const Definition& argument : body.arguments)
      results.push_back(variables_.get(argument.id));
    define(node.results, results);
  }

  Builder& b_;
  paddle::Variables variables_;
  std::set<VariableId> unstored_;  // Parameters without data, such as a dropout's state.
  std::vector<Output> fetches_;
  std::vector<Output> shadow_outputs_;
};

}  // namespace

void read(const oar_source& source, Builder& builder) {
  static_assert(simdjson::SIMDJSON_PADDING <= 64, "the host pads a source with 64 bytes");
  std::string_view text = from_abi(source.bytes);
  require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"),
          "it is UTF-16 text; save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  check_operator_count_of(text);

  simdjson::dom::parser parser;
  Json document;
  const simdjson::error_code error = parser.parse(text.data(), text.size(), false).get(document);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  require(error != simdjson::DEPTH_ERROR, "its JSON nests deeper than the limit of ",
          parser.max_depth());
  require(error == simdjson::SUCCESS,
          "it is not valid JSON, so it is truncated or corrupt: ", simdjson::error_message(error));
  Reader(builder).read(parse_graph(document), source);
}

}  // namespace oarlock::pir_json
