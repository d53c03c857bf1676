#include "oarlock/static_io.hpp"

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "ir/support.hpp"
#include "oarlock/paddle/weights.h"
#include "plugin/formats.hpp"
#include "plugin/loader.hpp"
#include "plugin/registry.hpp"

namespace oarlock {
namespace {

const oar_paddle_weights& weights_interface() {
  const api::ForkDelay delay;
  plugin::load_default_plugins();
  const void* table =
      plugin::find_interface("paddle", OAR_PADDLE_WEIGHTS_INTERFACE, OAR_PADDLE_WEIGHTS_MAJOR);
  if (!table)
    ir::unsupported("Paddle's tensor files need the 'pdiparams' plugin; it is not loaded");
  return *static_cast<const oar_paddle_weights*>(table);
}

}  // namespace

// A program's format and attributes never change, so these two take no lock.
std::string format_of(const Program& program) {
  return std::string(program.state().program->format);
}

std::vector<std::string> optimizer_state_of(const Program& program) {
  const auto& attrs = program.state().program->attrs;
  const auto listed = attrs.find(OAR_PADDLE_OPTIMIZER_STATE);
  std::vector<std::string> names;
  if (listed == attrs.end() || listed->second->info.kind != OAR_ATTR_ARRAY) return names;
  for (const oar_attr* name : listed->second->items<const oar_attr*>())
    names.emplace_back(name->string());
  return names;
}

std::string serialize_graph(const Program& program, std::string_view suffix) {
  const api::ForkDelay delay;
  const std::lock_guard lock(program.state().mutex);
  return api::translate_errors(
      [&] { return plugin::write_graph_bytes(*program.state().program, suffix); });
}

Program deserialize_graph(std::string_view graph) {
  const api::ForkDelay delay;
  return api::translate_errors([&] {
    plugin::load_default_plugins();
    return api::wrap(plugin::read_program_bytes(graph, {}, true));
  });
}

std::vector<Tensor> read_tensor_stream(std::string_view bytes) {
  return api::translate_errors([&] {
    oar_variable* parsed = nullptr;
    ir::check(weights_interface().parse_stream(to_abi(bytes), &parsed));
    const ir::Variable list = ir::Variable::adopt(parsed);
    std::vector<Tensor> tensors;
    for (const ir::Variable& tensor : list.elements()) tensors.push_back(api::to_tensor(tensor));
    return tensors;
  });
}

std::string write_tensor_stream(const std::vector<Tensor>& tensors) {
  return api::translate_errors([&] {
    const oar_paddle_weights& weights = weights_interface();
    std::string bytes;
    for (const Tensor& tensor : tensors) {
      oar_variable* formatted = nullptr;
      ir::check(weights.format_record(api::to_variable(tensor).tensor().abi(), &formatted));
      const ir::Variable record = ir::Variable::adopt(formatted);
      bytes.append(record.tensor().data<char>(), record.tensor().bytes());
    }
    return bytes;
  });
}

}  // namespace oarlock
