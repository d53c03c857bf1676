// `oarlock exec`: runs a program so that every Python it starts finds oarlock as `paddle`.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

#include "commands.hpp"
#include "oarlock/sdk/text.hpp"
#include "paths.hpp"

namespace oarlock::cli {
namespace {

namespace fs = std::filesystem;

// The command is in the package's bin/ once installed, and beside python/ in a build tree.
fs::path folder_of_paddle_module() {
  const fs::path prefix = install_prefix();
  for (const fs::path& package : {prefix, prefix / "python/oarlock"}) {
    fs::path folder = package / "compat/search_path";
    if (fs::exists(folder / "paddle.py")) return folder;
  }
  throw std::runtime_error(
      cat("exec needs oarlock's Python package, which is not in ", prefix.string()));
}

// The arguments of oarlock.compat.install.
std::string as_json(const SessionOptions& session) {
  nlohmann::json settings = {
      {"device", session.device}, {"strict", session.strict}, {"options", session.options}};
  if (session.threads) settings["threads"] = *session.threads;
  if (session.memory_limit) settings["memory_limit"] = *session.memory_limit;
  return settings.dump();
}

}  // namespace

int exec_command(const Arguments& arguments) {
  if (arguments.program.empty()) throw UsageError("exec needs -- and then a command");
  std::string path = folder_of_paddle_module().string();
  if (const char* rest = std::getenv("PYTHONPATH"); rest != nullptr && *rest != '\0') {
    path += cat(":", rest);
  }
  setenv("PYTHONPATH", path.c_str(), 1);
  setenv("OARLOCK_EXEC_SETTINGS", as_json(arguments.session).c_str(), 1);

  std::vector<std::string> words = arguments.program;
  std::vector<char*> argv(words.size() + 1, nullptr);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execvp(argv[0], argv.data());
  const int reason = errno;
  throw std::system_error(reason, std::generic_category(), cat("cannot run ", words[0]));
}

}  // namespace oarlock::cli
