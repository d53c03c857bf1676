#include "api/generated_folder.hpp"

#include <fcntl.h>

#include <boost/crc.hpp>
#include <cstdio>
#include <fstream>
#include <random>
#include <vector>

#include "ir/support.hpp"
#include "plugin/files.hpp"

namespace oarlock::api {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifest = ".generated";

std::string manifest_line(const fs::path& relative, std::string_view contents) {
  boost::crc_32_type checksum;
  checksum.process_bytes(contents.data(), contents.size());
  return cat(checksum.checksum(), ' ', relative.native(), '\n');
}

[[noreturn]] void fail_to_write(const fs::path& path, std::error_code cause) {
  ir::raise(OAR_ERROR_IO, cat("cannot write ", path.string(), ": ", cause.message()));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

// By renames within the folder, which may be a mount of its own. A failure takes them back.
void replace_entries(const fs::path& folder, const fs::path& source) {
  const fs::path work = folder / source.filename();
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const fs::path& old : entries_of(folder))
    moves.emplace_back(old, work / "old" / old.filename());
  for (const fs::path& entry : entries_of(source))
    moves.emplace_back(work / "new" / entry.filename(), folder / entry.filename());
  size_t done = 0;
  std::error_code ignored;
  try {
    fs::create_directories(work / "old");
    fs::copy(source, work / "new", fs::copy_options::recursive);
    for (; done < moves.size(); ++done) fs::rename(moves[done].first, moves[done].second);
  } catch (...) {
    for (; done > 0; --done) fs::rename(moves[done - 1].second, moves[done - 1].first);
    fs::remove_all(work, ignored);
    throw;
  }
  fs::remove_all(work, ignored);
}

}  // namespace

GeneratedFolder::GeneratedFolder(const fs::path& folder) {
  ir::require(!folder.empty(), "the output folder's path is empty");
  folder_ = fs::weakly_canonical(fs::absolute(folder));
  if (!folder_.has_filename()) folder_ = folder_.parent_path();
  require_only_generated_files();
}

GeneratedFolder::~GeneratedFolder() {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
}

void GeneratedFolder::require_only_generated_files() const {
  if (!fs::exists(folder_)) return;
  ir::require(fs::is_directory(folder_), folder_.string(), " is not a folder");
  const fs::path manifest = folder_ / kManifest;
  const bool was_generated = fs::is_regular_file(manifest);
  const std::string lines = cat('\n', was_generated ? plugin::read_file(manifest, SIZE_MAX) : "");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
    const fs::path relative = entry.path().lexically_relative(folder_);
    const fs::file_type type = entry.symlink_status().type();
    const auto lists = [&](const std::string& text) { return lines.find(text) != lines.npos; };
    const bool is_listed = lists(cat(' ', relative.native(), entry.is_directory() ? '/' : '\n'));
    ir::require(is_listed || (was_generated && relative == kManifest), folder_.string(), " holds ",
                relative.string(), ", which was not generated; choose a new or empty folder");
    if (type == fs::file_type::directory || relative == kManifest) continue;
    ir::require(type == fs::file_type::regular &&
                    lists('\n' + manifest_line(relative, plugin::read_file(entry, SIZE_MAX))),
                entry.path().string(),
                " has changed since it was generated; choose a new or empty folder");
  }
}

void GeneratedFolder::write(const fs::path& relative, std::string_view contents) {
  const fs::path normal = relative.lexically_normal();
  ir::require(normal.is_relative() && normal.has_filename() && *normal.begin() != "..",
              "the generator gave the path ", relative.string());
  if (staging_.empty())
    staging_ = folder_.parent_path() / cat(".oarlock-", std::random_device()(), ".tmp");
  const fs::path path = staging_ / normal;
  std::error_code cause;
  fs::create_directories(path.parent_path(), cause);
  if (cause) fail_to_write(folder_, cause);
  std::ofstream file(path, std::ios::binary);
  file.write(contents.data(), std::ssize(contents));
  file.close();
  if (!file) fail_to_write(folder_ / normal, {errno, std::generic_category()});
  manifest_ += manifest_line(normal, contents);
}

void GeneratedFolder::commit() try {
  write(kManifest, std::string(manifest_));
  require_only_generated_files();
  if (!fs::exists(folder_)) return fs::rename(staging_, folder_);
  fs::permissions(staging_, fs::status(folder_).permissions());
  // An exchange would leave a shell that works in the folder inside the old one.
  if (!fs::equivalent(folder_, ".") &&
      ::renameat2(AT_FDCWD, staging_.c_str(), AT_FDCWD, folder_.c_str(), RENAME_EXCHANGE) == 0) {
    return;
  }
  replace_entries(folder_, staging_);
} catch (const fs::filesystem_error& error) {
  fail_to_write(folder_, error.code());
}

}  // namespace oarlock::api
