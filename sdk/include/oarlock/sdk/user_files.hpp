// Paths as people type them, and files that are not what they think.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace oarlock {

// Shells leave ~ alone in quotes and after =.
inline std::filesystem::path expand_home(const std::filesystem::path& path) {
  const char* home = std::getenv("HOME");
  std::error_code ignored;
  if (!home || path.empty() || *path.begin() != "~" || exists(path, ignored)) return path;
  return home + path.native().substr(1);
}

// From a file's first 512 bytes or more: why a download is not the file itself, or null.
inline const char* download_mistake(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.empty()) return "the file is empty";
  if (head.starts_with("version https://git-lfs"))
    return "this is a Git LFS pointer, not the file; run `git lfs pull`";
  const std::string_view text = head.substr(std::min(head.find_first_not_of("\r\n"), head.size()));
  for (const std::string_view start : {"<!DOCTYPE html"sv, "<!doctype html"sv, "<html"sv}) {
    if (text.starts_with(start)) return "this is a web page; download the raw file";
  }
  bool is_archive = head.size() > 262 && head.substr(257, 5) == "ustar";
  for (const std::string_view magic :
       {"PK\3\4"sv, "\x1f\x8b"sv, "\3757zXZ"sv, "BZh"sv, "\x28\xb5\x2f\xfd"sv, "7z\xbc\xaf"sv}) {
    is_archive = is_archive || head.starts_with(magic);
  }
  return is_archive ? "this is an archive; unpack it first" : nullptr;
}

}  // namespace oarlock
