// `oarlock new`: writes a plugin's project from the templates of the install.

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "commands.hpp"
#include "oarlock/sdk/text.hpp"
#include "oarlock/sdk/user_files.hpp"
#include "paths.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 40;

// It goes as it is into C++ strings, CMake, a wheel's name and paths.
void require_usable(const std::string& name) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  if (name.empty() || name.size() > kLongestName || !is_letter(name[0]) || name.back() == '_' ||
      !std::ranges::all_of(name, is_allowed)) {
    throw UsageError(cat("'", name, "' cannot name a plugin: use up to ", kLongestName,
                         " small letters, digits and inner underscores, as in acme_npu2"));
  }
  if (name == "builtin") throw UsageError("the name 'builtin' is taken by the core");
  for (const PluginInfo& plugin : plugins()) {
    for (const auto& names : {{plugin.name}, plugin.backends, plugin.dialects, plugin.formats}) {
      if (std::ranges::count(names, name) == 0) continue;
      throw UsageError(cat("the name '", name, "' is taken by ", plugin.path.string()));
    }
  }
}

std::string filled_in(std::string text, const Arguments& arguments) {
  for (const auto& [blank, value] :
       {std::pair("@NAME@", arguments.name), std::pair("@KIND@", arguments.kind)}) {
    for (size_t at = text.find(blank); at != text.npos; at = text.find(blank, at)) {
      text.replace(at, std::string_view(blank).size(), value);
    }
  }
  return text;
}

void copy_template(const fs::path& from, const fs::path& to, const Arguments& arguments) {
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const std::string name = entry.path().filename();
    const fs::path target = to / filled_in(name, arguments);
    if (name == "__pycache__") continue;  // pip compiles whatever a wheel holds.
    if (entry.is_directory()) {
      fs::create_directory(target);
      copy_template(entry, target, arguments);
      continue;
    }
    std::ostringstream text;
    if (!(text << std::ifstream(entry.path()).rdbuf())) {
      throw std::runtime_error(cat(entry.path().string(), ": cannot read it"));
    }
    write_file(target, filled_in(text.str(), arguments));
  }
}

// The project appears whole or not at all. rename replaces nothing but an empty folder.
void write_project(const fs::path& folder, const Arguments& arguments) {
  const fs::path templates = install_prefix() / "share/oarlock/templates";
  const fs::path draft = folder.parent_path() / cat(".oarlock-new-", getpid());
  fs::create_directories(folder.parent_path());
  if (!fs::create_directory(draft)) throw std::runtime_error(draft.string() + " is in the way");
  try {
    copy_template(templates / "common", draft, arguments);
    copy_template(templates / arguments.kind, draft, arguments);
    fs::rename(draft, folder);
  } catch (...) {
    fs::remove_all(draft);
    throw;
  }
}

}  // namespace

int new_command(const Arguments& arguments) {
  require_usable(arguments.name);
  const std::string given = arguments.output.empty() ? arguments.name : arguments.output;
  fs::path folder = fs::absolute(expand_home(given)).lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  std::error_code absent;
  if (fs::exists(fs::symlink_status(folder, absent))) {
    throw std::runtime_error(cat(given, ": it exists already; name a new folder with --out"));
  }
  try {
    write_project(folder, arguments);
  } catch (const fs::filesystem_error& error) {
    throw std::runtime_error(cat(error.path1().string(), ": ", error.code().message()));
  }
  print_text(cat("Wrote ", given, ". Its README.md says how to build, test and install it.\n"));
  return 0;
}

}  // namespace oarlock::cli
