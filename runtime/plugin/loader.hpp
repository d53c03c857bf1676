// Finding plugins and loading them.
#pragma once

#include <filesystem>

namespace oarlock::plugin {

// The install's plugin folder, then OARLOCK_PLUGIN_PATH. Only the first call does anything.
void load_default_plugins();
// A library, or a folder of them. A file that was loaded before is passed over.
void load_plugins(const std::filesystem::path& path);
// Loads the library of this backend, if a plugin has announced one.
void load_backend(std::string_view name);

}  // namespace oarlock::plugin
