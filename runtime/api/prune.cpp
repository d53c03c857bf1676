#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "api/ports.hpp"
#include "ir/verifier.hpp"
#include "oarlock/static_io.hpp"
#include "plugin/parameters.hpp"

namespace oarlock {
namespace {

// A program may give one name to an input and to an output, so `port` says which comes first.
ir::Value* find_value(const ir::Program& program, std::string_view name, const ir::OpRecord* port) {
  ir::Value* found = nullptr;
  for (const ir::Operation* op = program.body->first; op; op = op->next) {
    const bool is_port = op->record == ir::builtin().input || op->record == ir::builtin().output;
    if (is_port && op->attr("name")->string() == name) {
      found = (op->results.empty() ? op->operands[0] : op->results[0]);
      if (op->record == port) break;
    } else if (!is_port && !name.empty() && op->location() == name && !op->results.empty()) {
      const auto used = std::ranges::find_if(
          op->results, [](const ir::Value* result) { return !result->uses.empty(); });
      found = used == op->results.end() ? op->results[0] : *used;
    }
  }
  if (!found) ir::raise(OAR_ERROR_NOT_FOUND, cat("the program has no value named '", name, "'"));
  ir::require(found->type->is_tensor(), "'", name, "' is not a tensor");
  return found;
}

// Erases what no operation in `needed` depends on, whatever its effects.
void keep_only_needed(ir::Builder& builder, std::unordered_set<const ir::Operation*> needed) {
  const auto need_operands = [&](const ir::Operation& user) {
    for (const ir::Value* operand : user.operands) {
      if (operand) needed.insert(operand->producer);
    }
  };
  for (ir::Operation* op = builder.program.body->last; op; op = op->previous) {
    if (!needed.contains(op)) {
      builder.erase(*op);
      continue;
    }
    need_operands(*op);
    for (const ir::Region* region : op->regions) region->walk(need_operands);
  }
}

void drop_unused_parameters(ir::Program& program) {
  std::unordered_set<std::string_view> used;
  program.body->walk([&](const ir::Operation& op) {
    if (op.record == ir::builtin().get_parameter) used.insert(op.attr("name")->string());
  });
  const std::vector<ir::Parameter> all = program.parameters();
  program.clear_parameters();
  for (const ir::Parameter& parameter : all) {
    if (used.contains(parameter.name))
      program.set_parameter(parameter.name, parameter.type, parameter.bytes);
  }
}

void prune_in_place(ir::Program& program, const std::vector<std::string>& feeds,
                    const std::vector<std::string>& fetches) {
  ir::require(!fetches.empty(), "there is nothing to fetch");
  plugin::ParameterEnvironment environment;
  ir::Builder builder(program, environment);
  const auto named = [&](std::string_view name) { return api::name_attr(builder, name); };
  std::vector<ir::Value*> fed;
  for (const std::string& name : feeds)
    fed.push_back(find_value(program, name, ir::builtin().input));
  std::unordered_set<const ir::Operation*> inputs, outputs;
  std::unordered_map<std::string_view, const ir::Attribute*> squeezes;
  for (const ir::Operation* old : api::port_operations(program, ir::builtin().output))
    squeezes.emplace(api::name_of_port(*old), old->attr("squeeze"));
  for (const std::string& name : fetches) {
    ir::Value* value = find_value(program, name, ir::builtin().output);
    std::vector<oar_named_attr> attrs{named(name)};
    if (const ir::Attribute* axes = squeezes[name])
      attrs.push_back({to_abi(std::string_view("squeeze")), axes});
    outputs.insert(builder.create({ir::builtin().output->name, {value}, attrs}));
  }
  builder.point = {program.body, program.body->first};
  for (size_t i = 0; i < feeds.size(); ++i) {
    // Dimensions that were inferred from a loose input's do not bind either.
    const ir::Operation& old = *fed[i]->producer;
    const int64_t is_loose = old.record != ir::builtin().input || old.attr("loose")->integer();
    const oar_named_attr loose{to_abi(std::string_view("loose")),
                               program.context->attr({OAR_ATTR_BOOL, &is_loose, 1})};
    const ir::Operation* input =
        builder.create({ir::builtin().input->name, {}, {named(feeds[i]), loose}, {{fed[i]->type}}});
    builder.replace_uses(*fed[i], *input->results[0]);
    inputs.insert(input);
  }
  keep_only_needed(builder, outputs);
  program.body->walk([&](const ir::Operation& op) {
    if (op.record != ir::builtin().input || inputs.contains(&op)) return;
    ir::fail("the fetches need the input '", op.attr("name")->string(), "', which is not fed");
  });
  drop_unused_parameters(program);
  ir::verify(program);
}

}  // namespace

Program prune(const Program& program, const std::vector<std::string>& feeds,
              const std::vector<std::string>& fetches) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    std::unique_ptr<ir::Program> pruned = api::copy_of(program);
    prune_in_place(*pruned, feeds, fetches);
    return api::wrap(std::move(pruned));
  });
}

}  // namespace oarlock
