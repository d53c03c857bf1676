#include "plugin/loader.hpp"

#include <dlfcn.h>
#include <elf.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <fstream>
#include <mutex>
#include <ranges>
#include <set>

#include "plugin/host.hpp"
#include "plugin/registry.hpp"

namespace oarlock::plugin {
namespace {

namespace fs = std::filesystem;
using ir::require;
using Batch = std::vector<std::unique_ptr<Plugin>>;

constexpr const char* kEntrySymbol = "oar_plugin_query";

// Resolved at load, before the program can change its working directory.
const fs::path& bundled_folder = *new fs::path([] {
  std::error_code ignored;
  return fs::weakly_canonical(boost::dll::this_line_location(ignored), ignored).parent_path() /
         "oarlock/plugins";
}());

// dlopen would wait for ever on a pipe, and crash on a file that a copy has left unfinished.
void require_whole_file(const fs::path& path) {
  if (!fs::exists(path)) return;
  require(fs::is_regular_file(path), "it is not a regular file");
  Elf64_Ehdr header{};
  std::ifstream(path).read(reinterpret_cast<char*>(&header), sizeof header);
  const uint64_t sections_end = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
  const bool is_elf64 = std::memcmp(header.e_ident, ELFMAG "\2", SELFMAG + 1) == 0;
  require(!is_elf64 || sections_end <= fs::file_size(path), "the file is cut short");
}

void open_and_register(Plugin& plugin) {
  if (!plugin.is_bundled) require_whole_file(plugin.path);
  // Binding every symbol now turns a missing one into a reason, not a crash later.
  const auto mode = static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  std::error_code failure;
  const boost::dll::shared_library library(plugin.path, failure, mode);
  if (failure) {
    const char* cause = dlerror();
    ir::fail(cause ? cause : failure.message());
  }
  require(library.has(kEntrySymbol), "it does not export ", kEntrySymbol);
  const oar_plugin* given = library.get<decltype(oar_plugin_query)>(kEntrySymbol)(&host);
  require(given, "it declined to load");
  const oar_plugin record = at_host_size(given);
  require(record.abi_major == OAR_ABI_MAJOR, "it is built for version ", record.abi_major,
          " of the ABI, and this is version ", OAR_ABI_MAJOR);
  require(record.name && *record.name && record.register_all,
          "it lacks a name or a registration function");
  plugin.name = record.name;
  plugin.version = record.version ? record.version : "";
  ir::check(record.register_all(&plugin));
}

void open_file(const fs::path& path, bool is_bundled, Batch& batch) {
  static auto& seen = *new std::set<fs::path>;
  std::error_code ignored;
  if (!seen.insert(fs::weakly_canonical(path, ignored)).second) return;
  Plugin& plugin = *batch.emplace_back(new Plugin{path, path.stem().string()});
  plugin.is_bundled = is_bundled;
  try {
    open_and_register(plugin);
  } catch (const std::exception& error) {
    plugin.error = error.what();
  }
}

void open_path(const fs::path& path, bool is_bundled, Batch& batch) {
  std::error_code not_a_folder;
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, not_a_folder)) {
    if (entry.path().extension() == ".so") files.insert(entry.path());
  }
  if (not_a_folder && !is_bundled) files.insert(path);
  for (const fs::path& file : files) open_file(file, is_bundled, batch);
}

std::mutex loading;

}  // namespace

constinit const oar_host host{sizeof host,   OAR_ABI_MAJOR, OAR_ABI_MINOR,
                              &ir::base_api, &ir_api,       &registry_api};

void load_default_plugins() {
  static std::once_flag once;
  std::call_once(once, [] {
    const std::lock_guard lock(loading);
    Batch batch;
    open_path(bundled_folder, true, batch);
    const char* listed = std::getenv("OARLOCK_PLUGIN_PATH");
    for (const auto entry : std::views::split(std::string_view(listed ? listed : ""), ':')) {
      // An empty entry would mean the working directory.
      if (!entry.empty())
        open_path(fs::absolute(fs::path(entry.begin(), entry.end())), false, batch);
    }
    admit(std::move(batch));
  });
}

void load_plugins(const fs::path& path) {
  load_default_plugins();
  const std::lock_guard lock(loading);
  Batch batch;
  open_path(fs::absolute(path), false, batch);
  admit(std::move(batch));
}

void load_backend(std::string_view name) {
  for (const Announcement* announced : all_announcements()) {
    if (announced->name != name) continue;
    if (announced->is_bundled && !fs::exists(announced->library))
      ir::raise(OAR_ERROR_NOT_FOUND,
                cat("the backend ", name, " needs the package oarlock-", name));
    const std::lock_guard lock(loading);
    Batch batch;
    open_file(announced->library, announced->is_bundled, batch);
    admit(std::move(batch));
    for (const auto& [plugin, error] : all_plugins()) {
      if (plugin->path == announced->library && !error.empty())
        ir::raise(OAR_ERROR_DEVICE, cat("the backend ", name, " cannot load: ", error));
    }
  }
}

}  // namespace oarlock::plugin
