#include "plugin/registry.hpp"

#include <algorithm>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "oarlock/shape_rule.h"

namespace oarlock::plugin {
namespace {

constinit const oar_shape_rules shape_rules{
    sizeof shape_rules, [](oar_string name, oar_shape_query* query) {
      return ir::guard([&] {
        const ir::OpRecord* op = ir::find_op(from_abi(name));
        ir::require(op && op->def.shape_rule, "there is no shape rule for ", from_abi(name));
        ir::check(op->def.shape_rule(op->def.data, query));
      });
    }};

struct Registry {
  Registry() {
    interfaces[cat("builtin/", OAR_SHAPE_RULE_INTERFACE, "/", OAR_SHAPE_RULE_MAJOR)] = &shape_rules;
    for (int minor = 0; minor <= OAR_ABI_MINOR; ++minor)
      features.emplace(cat("abi:", OAR_ABI_MAJOR, ".", minor), "the core");
  }

  std::shared_mutex mutex;
  std::vector<std::unique_ptr<Plugin>> plugins;
  std::vector<std::unique_ptr<Plugin>> replaced;  // Sessions may still use their records.
  std::vector<Plugin*> waiting;                   // For a requirement.
  // Such as "dialect:tensor", with the plugin that has it.
  std::unordered_map<std::string, std::string> features{{"dialect:builtin", "the core"}};
  std::set<std::string, std::less<>> source_dialects;
  std::unordered_map<std::string_view, std::vector<const KernelRecord*>> kernels;
  std::unordered_map<std::string, const void*> interfaces;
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
  add("announcement:", plugin.announcements);
  add("definition:", plugin.parametrics);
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
    const auto taken = registry().features.find(feature);
    if (taken != registry().features.end() && taken->second != plugin.path.native())
      return cat(feature, " already comes from ", taken->second);
    if (!own.insert(feature).second) return cat("it registers ", feature, " twice");
  }
  for (const auto& op : plugin.ops) {
    const ir::OpRecord* rival = ir::find_op(op->name);
    if ((rival && rival->replaceable_by != plugin.path.native()) || !own.insert(op->name).second)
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
      if (!feature.starts_with("abi:"))
        return cat("it needs ", feature, ", which no loaded plugin has");
      return cat("it needs ", feature, ", and this is version ", OAR_ABI_MAJOR, ".", OAR_ABI_MINOR);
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
  for (const ir::ParametricRecord& record : plugin.parametrics) ir::add_parametric(record);
  for (ir::PassRecord& pass : plugin.passes) {
    if (!plugin.is_bundled && pass.backend.empty()) pass.def.flags |= OAR_PASS_OPT_IN;
  }
  for (const KernelRecord& kernel : plugin.kernels) all.kernels[kernel.name].push_back(&kernel);
  for (const InterfaceRecord& entry : plugin.interfaces)
    all.interfaces.emplace(entry.name, entry.table);
}

// Its operators and types stay until they are defined anew.
void withdraw(const Plugin& plugin) {
  Registry& all = registry();
  for (const std::string& feature : features_of(plugin)) all.features.erase(feature);
  for (const DialectRecord& dialect : plugin.dialects) all.source_dialects.erase(dialect.name);
  for (const KernelRecord& kernel : plugin.kernels) std::erase(all.kernels[kernel.name], &kernel);
  for (const InterfaceRecord& entry : plugin.interfaces) all.interfaces.erase(entry.name);
}

// Whether the plugin's fate is settled.
bool try_to_admit(Plugin* plugin, const Plugin* earlier = nullptr) {
  plugin->error = find_clash(*plugin);
  if (!plugin->error.empty()) return true;
  const std::vector<std::string> own = features_of(*plugin);
  plugin->error = find_unmet_requirement(*plugin, {own.begin(), own.end()});
  if (plugin->error.empty() && earlier) withdraw(*earlier);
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

void admit_in_place(std::unique_ptr<Plugin> plugin) {
  Registry& all = registry();
  const std::unique_lock lock(all.mutex);
  for (const auto& op : plugin->ops) op->replaceable_by = plugin->path;
  const auto earlier = std::ranges::find(all.plugins, plugin->path, &Plugin::path);
  const bool is_new = earlier == all.plugins.end();
  if (plugin->error.empty()) try_to_admit(plugin.get(), is_new ? nullptr : earlier->get());
  ir::require(plugin->error.empty(), plugin->error);
  if (is_new) return all.plugins.push_back(std::move(plugin));
  all.replaced.push_back(std::exchange(*earlier, std::move(plugin)));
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
std::vector<const Announcement*> all_announcements() { return gather(&Plugin::announcements); }
std::vector<const DialectRecord*> all_dialects() { return gather(&Plugin::dialects); }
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

void add_host_interface(std::string_view name, uint32_t major, const void* table) {
  const std::unique_lock lock(registry().mutex);
  registry().interfaces.emplace(cat("builtin/", name, "/", major), table);
}

}  // namespace oarlock::plugin
