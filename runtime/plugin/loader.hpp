// Finding plugins and loading them.
#pragma once

#include <filesystem>

namespace oarlock::plugin {

// The install's plugin folder, then OARLOCK_PLUGIN_PATH. Only the first call does anything.
void load_default_plugins();
// A library, or a folder of them. A file that was loaded before is passed over.
void load_plugins(const std::filesystem::path& path);

}  // namespace oarlock::plugin
