// Loading the plugin, and faults in its records that the host tolerates.

#include <algorithm>
#include <cstdlib>

#include "checks.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::conformance {
namespace {

namespace fs = std::filesystem;

PluginInfo load_file(const fs::path& file) {
  if (fs::is_directory(file)) throw BadSettings(cat(file.string(), ": it is a folder"));
  if (!fs::exists(file)) throw BadSettings(cat(file.string(), ": there is no such file"));
  // First in the path, it wins against an installed copy of itself.
  const std::string whole = fs::absolute(file);
  if (const char* rest = std::getenv("OARLOCK_PLUGIN_PATH");
      rest && whole.find(':') == whole.npos) {
    setenv("OARLOCK_PLUGIN_PATH", cat(whole, ":", rest).c_str(), 1);
  }
  load_plugins(file);
  for (const PluginInfo& plugin : plugins()) {
    std::error_code absent;
    if (fs::equivalent(plugin.path, file, absent)) return plugin;
  }
  throw std::runtime_error(cat(file.string(), " was not loaded"));
}

// The last, because one that adds a backend loads after one that announces it.
std::optional<PluginInfo> plugin_with(const std::string& backend) {
  std::optional<PluginInfo> found;
  for (const PluginInfo& plugin : plugins()) {
    if (std::ranges::count(plugin.backends, backend) > 0) found = plugin;
  }
  return found;
}

}  // namespace

std::vector<PluginInfo> load_plugin(const std::string& file_or_backend) {
  if (file_or_backend.find('/') == std::string::npos && !file_or_backend.ends_with(".so")) {
    const std::string backend = file_or_backend.substr(0, file_or_backend.find(':'));
    if (!plugin_with(backend)) {
      throw BadSettings(cat("there is no backend '", backend, "'; see `oarlock plugins`, or give ",
                            "a plugin's file"));
    }
    load_backend(backend);
    return {*plugin_with(backend)};
  }
  std::vector<PluginInfo> loaded{load_file(file_or_backend)};
  for (const std::string& backend : std::vector(loaded[0].backends)) {
    load_backend(backend);
    const PluginInfo adder = *plugin_with(backend);
    if (std::ranges::count(loaded, adder.path, &PluginInfo::path) == 0) loaded.push_back(adder);
  }
  return loaded;
}

void check_registration(const PluginInfo& plugin, const Reporter& reporter) {
  reporter.send(Event::kCase, plugin.path.string());
  reporter.verdict(plugin.error.empty() ? "" : "it is skipped: " + plugin.error);
  const std::vector<OperatorInfo> known = operators();
  for (const std::string& kernel : plugin.kernels) {
    const std::string op = kernel.substr(kernel.find('/') + 1);
    const std::string dialect = op.substr(0, op.find('.') + 1);
    // A kernel for a dialect that is not here may lie idle.
    const bool has_dialect = std::ranges::any_of(
        known, [&](const OperatorInfo& each) { return each.name.starts_with(dialect); });
    if (has_dialect && std::ranges::count(known, op, &OperatorInfo::name) == 0) {
      reporter.verdict(cat("it has a kernel for ", op, ", and there is no such operator"));
    }
  }
}

}  // namespace oarlock::conformance
