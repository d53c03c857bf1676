#include "plugin/registry.hpp"

#include <algorithm>
#include <set>
#include <shared_mutex>
#include <unordered_map>

namespace oarlock::plugin {
namespace {

struct Registry {
  std::shared_mutex mutex;
  std::vector<std::unique_ptr<Plugin>> plugins;
  std::vector<Plugin*> waiting;  // For a requirement.
  // Such as "dialect:tensor", with the plugin that has it.
  std::unordered_map<std::string, std::string> features{{"dialect:builtin", "the core"}};
  std::set<std::string, std::less<>> source_dialects;
  std::unordered_map<std::string_view, std::vector<const KernelRecord*>> kernels;
  std::unordered_map<std::string_view, const void*> interfaces;
};

Registry& registry() {
  static Registry* const instance = new Registry;  // Other threads may still use it at exit.
  return *instance;
}

std::vector<std::string> features_of(const Plugin& plugin) {
  std::vector<std::string> features{"plugin:" + plugin.name};
  const auto add = [&](const char* kind, const auto& records) {
    for (const auto& record : records) features.push_back(kind + record.name);
  };
  add("dialect:", plugin.dialects);
  add("backend:", plugin.backends);
  add("format:", plugin.formats);
  add("pass:", plugin.passes);
  add("option:", plugin.options);
  add("interface:", plugin.interfaces);
  return features;
}

// Each of these two gives the reason to skip a plugin, or nothing.
std::string find_clash(const Plugin& plugin) {
  std::set<std::string, std::less<>> own;
  for (const std::string& feature : features_of(plugin)) {
    if (const auto taken = registry().features.find(feature); taken != registry().features.end()) {
      return cat(feature, " already comes from ", taken->second);
    }
    if (!own.insert(feature).second) return cat("it registers ", feature, " twice");
  }
  for (const auto& op : plugin.ops) {
    if (ir::find_op(op->name) || !own.insert(op->name).second)
      return cat("the operator ", op->name, " is defined twice");
  }
  return {};
}

std::string find_unmet_requirement(const Plugin& plugin, const std::set<std::string>& own) {
  std::vector<std::string> needed = plugin.requirements;
  for (const auto& op : plugin.ops) {
    const std::string dialect = cat("dialect:", ir::dialect_of(op->name));
    if (needed.empty() || needed.back() != dialect) needed.push_back(dialect);
  }
  for (const std::string& feature : needed) {
    if (!registry().features.contains(feature) && !own.contains(feature)) {
      return cat("it needs ", feature, ", which no loaded plugin has");
    }
  }
  return {};
}

void commit(Plugin& plugin) {
  Registry& all = registry();
  for (std::string& feature : features_of(plugin))
    all.features.emplace(std::move(feature), plugin.path.string());
  for (const DialectRecord& dialect : plugin.dialects) {
    if (dialect.def.flags & OAR_DIALECT_SOURCE) all.source_dialects.insert(dialect.name);
  }
  for (auto& op : plugin.ops) {
    op->is_source = all.source_dialects.contains(ir::dialect_of(op->name));
    ir::add_op(std::move(op));
  }
  plugin.ops.clear();
  for (ir::PassRecord& pass : plugin.passes) {
    if (!plugin.is_bundled && pass.backend.empty()) pass.def.flags |= OAR_PASS_OPT_IN;
  }
  for (const KernelRecord& kernel : plugin.kernels) all.kernels[kernel.name].push_back(&kernel);
  for (const InterfaceRecord& entry : plugin.interfaces)
    all.interfaces.emplace(entry.name, entry.table);
}

// Whether the plugin's fate is settled.
bool try_to_admit(Plugin* plugin) {
  plugin->error = find_clash(*plugin);
  if (!plugin->error.empty()) return true;
  const std::vector<std::string> own = features_of(*plugin);
  plugin->error = find_unmet_requirement(*plugin, {own.begin(), own.end()});
  if (plugin->error.empty()) commit(*plugin);
  return plugin->error.empty();
}

template <class Record>
std::vector<const Record*> gather(std::vector<Record> Plugin::* member) {
  const std::shared_lock lock(registry().mutex);
  std::vector<const Record*> records;
  for (const auto& plugin : registry().plugins) {
    if (!plugin->error.empty()) continue;
    for (const Record& record : (*plugin).*member) records.push_back(&record);
  }
  return records;
}

}  // namespace

void admit(std::vector<std::unique_ptr<Plugin>> batch) {
  Registry& all = registry();
  const std::unique_lock lock(all.mutex);
  const size_t first_new = all.plugins.size();
  for (auto& plugin : batch) {
    if (plugin->error.empty()) all.waiting.push_back(plugin.get());
    all.plugins.push_back(std::move(plugin));
  }
  // Starting over after each admission lets the earlier of two rivals win, whatever it waited for.
  for (auto plugin = all.waiting.begin(); plugin != all.waiting.end();) {
    if (try_to_admit(*plugin)) {
      all.waiting.erase(plugin);
      plugin = all.waiting.begin();
    } else {
      ++plugin;
    }
  }
  for (const auto& plugin : std::span(all.plugins).subspan(first_new)) {
    const bool loaded = plugin->error.empty();
    sdk::log(loaded ? OAR_LOG_DEBUG : OAR_LOG_WARNING, plugin->path.string(),
             loaded ? " is loaded" : " is skipped: ", plugin->error);
  }
}

std::vector<PluginStatus> all_plugins() {
  const std::shared_lock lock(registry().mutex);
  std::vector<PluginStatus> statuses;
  for (const auto& plugin : registry().plugins) statuses.push_back({plugin.get(), plugin->error});
  return statuses;
}

std::string note_on_skipped_plugins() {
  std::string note;
  for (const auto& [plugin, error] : all_plugins()) {
    if (!error.empty()) note += cat(" (", plugin->path.string(), " was skipped: ", error, ")");
  }
  return note;
}

std::vector<const BackendRecord*> all_backends() { return gather(&Plugin::backends); }
std::vector<const FormatRecord*> all_formats() { return gather(&Plugin::formats); }
std::vector<const ir::PassRecord*> all_passes() { return gather(&Plugin::passes); }
std::vector<const ir::OptionRecord*> all_options() { return gather(&Plugin::options); }

std::vector<const KernelRecord*> find_kernels(std::string_view backend, std::string_view op) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().kernels.find(cat(backend, "/", op));
  return found == registry().kernels.end() ? std::vector<const KernelRecord*>() : found->second;
}

const void* find_interface(std::string_view dialect, std::string_view name, uint32_t major) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().interfaces.find(cat(dialect, "/", name, "/", major));
  return found == registry().interfaces.end() ? nullptr : found->second;
}

}  // namespace oarlock::plugin
