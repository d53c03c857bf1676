#include "oarlock/plugins.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "plugin/loader.hpp"
#include "plugin/registry.hpp"

namespace oarlock {
namespace {

template <class Record>
std::vector<std::string> names_of(const std::vector<Record>& records) {
  std::vector<std::string> names;
  for (const Record& record : records) {
    if (std::ranges::find(names, record.name) == names.end()) names.push_back(record.name);
  }
  return names;
}

}  // namespace

std::vector<PluginInfo> plugins() {
  const api::ForkDelay delay;
  api::translate_errors(plugin::load_default_plugins);
  std::vector<PluginInfo> all;
  for (const auto& [held, error] : plugin::all_plugins()) {
    PluginInfo& info = all.emplace_back(held->name, held->version, held->path, error);
    if (!error.empty()) continue;
    info.dialects = names_of(held->dialects);
    info.formats = names_of(held->formats);
    info.passes = names_of(held->passes);
    info.backends = names_of(held->backends);
    for (const plugin::Announcement& backend : held->announcements)
      info.backends.push_back(backend.name);
    info.interfaces = names_of(held->interfaces);
    info.options = names_of(held->options);
    info.kernels = names_of(held->kernels);
  }
  return all;
}

std::vector<OperatorInfo> operators() {
  const api::ForkDelay delay;
  api::translate_errors(plugin::load_default_plugins);
  std::vector<OperatorInfo> all;
  for (const ir::OpRecord* op : ir::all_ops()) {
    all.push_back({op->name, op->signature_text, op->doc, op->samples, op->def.lower != nullptr});
  }
  return all;
}

void load_plugins(const std::filesystem::path& path) {
  const api::ForkDelay delay;
  api::translate_errors([&] { plugin::load_plugins(path); });
}

void load_backend(const std::string& name) {
  const api::ForkDelay delay;
  api::translate_errors([&] {
    plugin::load_default_plugins();
    plugin::load_backend(name);
  });
}

const char* version() { return OARLOCK_VERSION; }

}  // namespace oarlock
