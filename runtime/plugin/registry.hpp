// What the loaded plugins offer. Records are only ever added, and live for ever.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ir/options.hpp"
#include "ir/pass_manager.hpp"

namespace oarlock::plugin {

// In each `def` the strings are gone: the record has copies.
struct DialectRecord {
  std::string name;
  oar_dialect_def def;
};

struct BackendRecord {
  std::string name;
  oar_backend_def def;
  bool is_host() const { return def.device_type == OAR_DEVICE_HOST; }
};

struct Announcement {
  std::string name;  // Of a backend.
  std::filesystem::path library;
  bool is_bundled;
};

struct KernelRecord {
  std::string name;  // "backend/operator"
  oar_kernel_def def;
};

struct FormatRecord {
  std::string name;
  std::vector<std::string> suffixes;
  oar_format_def def;
};

struct InterfaceRecord {
  std::string name;  // "dialect/interface/major"
  const void* table;
};

}  // namespace oarlock::plugin

// One plugin and all that it offers.
struct oar_registrar {
  std::filesystem::path path;
  std::string name;
  std::string version;
  std::string error;        // Why it is skipped; empty if it is not.
  bool is_bundled = false;  // From the install's own folder.

  std::vector<std::string> requirements;
  std::vector<oarlock::plugin::DialectRecord> dialects;
  std::vector<std::unique_ptr<oarlock::ir::OpRecord>> ops;  // They move to the catalog.
  std::vector<oarlock::ir::ParametricRecord> parametrics;
  std::vector<oarlock::ir::PassRecord> passes;
  std::vector<oarlock::ir::OptionRecord> options;
  std::vector<oarlock::plugin::BackendRecord> backends;
  std::vector<oarlock::plugin::Announcement> announcements;
  std::vector<oarlock::plugin::KernelRecord> kernels;
  std::vector<oarlock::plugin::FormatRecord> formats;
  std::vector<oarlock::plugin::InterfaceRecord> interfaces;
};

namespace oarlock::plugin {

using Plugin = oar_registrar;

// Takes in each plugin whose names are new and whose requirements are met, whatever their order.
// One that lacks a requirement is tried again with the next batch.
void admit(std::vector<std::unique_ptr<Plugin>> batch);

// For a plugin that is part of the process. Takes it in, in place of an earlier one of its name and
// path, or else fails and changes nothing.
void admit_in_place(std::unique_ptr<Plugin> plugin);

struct PluginStatus {
  const Plugin* plugin;
  std::string error;
};
std::vector<PluginStatus> all_plugins();
// Ends a message about something missing: which plugins were skipped and why, or nothing.
std::string note_on_skipped_plugins();

std::vector<const BackendRecord*> all_backends();
std::vector<const Announcement*> all_announcements();
std::vector<const DialectRecord*> all_dialects();
std::vector<const FormatRecord*> all_formats();
std::vector<const ir::PassRecord*> all_passes();
std::vector<const ir::OptionRecord*> all_options();
// In the order of registration.
std::vector<const KernelRecord*> find_kernels(std::string_view backend, std::string_view op);
const void* find_interface(std::string_view dialect, std::string_view name, uint32_t major);
// A service of the core's upper layers, which plugins find under the dialect "builtin".
void add_host_interface(std::string_view name, uint32_t major, const void* table);

}  // namespace oarlock::plugin
