// What is loaded, and loading more.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oarlock/error.hpp"

namespace oarlock {

struct PluginInfo {
  std::string name;
  std::string version;
  std::filesystem::path path;
  std::string error;  // Why it was skipped; empty if it loaded.
  std::vector<std::string> dialects;
  std::vector<std::string> formats;
  std::vector<std::string> passes;
  std::vector<std::string> backends;
  std::vector<std::string> interfaces;  // "dialect/name/major"
  std::vector<std::string> options;
  std::vector<std::string> kernels;  // "backend/operator"
};

struct OperatorInfo {
  std::string name;
  std::string signature;
  std::string doc;
  std::string samples;
  bool has_lowering;
};

// The first call that needs a plugin loads those of the install and of OARLOCK_PLUGIN_PATH.
OARLOCK_API std::vector<PluginInfo> plugins();
OARLOCK_API std::vector<OperatorInfo> operators();
// Loads a plugin, or a folder of them. One that cannot load is skipped, and `plugins` says why.
OARLOCK_API void load_plugins(const std::filesystem::path& path);
// Some backends, such as cuda, load when a session first chooses them. This loads one now.
OARLOCK_API void load_backend(const std::string& name);

OARLOCK_API const char* version();

}  // namespace oarlock
