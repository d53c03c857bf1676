#include "plugin/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "ir/support.hpp"

namespace oarlock::plugin {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  const int cause = errno;
  ir::raise(
      cause == ENOENT ? OAR_ERROR_NOT_FOUND : OAR_ERROR_IO,
      cat("cannot ", action, " ", path.string(), ": ", std::generic_category().message(cause)));
}

}  // namespace

std::string read_file(const fs::path& path, size_t limit, size_t spare) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) fail_with_errno("read", path);
  std::string bytes;
  const size_t size = std::min<size_t>(fs::file_size(path), limit);
  bytes.reserve(size + spare);
  bytes.resize(size);
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  if (std::ferror(file.get())) fail_with_errno("read", path);
  return bytes;
}

AtomicFiles::~AtomicFiles() {
  for (const Pending& pending : pending_) ::unlink(pending.temporary.c_str());
}

AtomicFiles::Pending& AtomicFiles::start(const fs::path& path) {
  Pending pending{path, fs::weakly_canonical(fs::absolute(path))};
  const fs::file_status old = fs::status(pending.target);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    ir::raise(OAR_ERROR_IO, cat("cannot write ", path.string(), ": it is a folder or a device"));
  }
  pending.temporary =
      pending.target.parent_path() / cat(".oarlock-", std::random_device()(), ".tmp");
  pending.file.reset(std::fopen(pending.temporary.c_str(), "wbxe"));
  if (!pending.file) fail_with_errno("write", path);
  Pending& started = pending_.emplace_back(std::move(pending));
  if (fs::exists(old)) fs::permissions(started.temporary, old.permissions());
  return started;
}

void AtomicFiles::append(const fs::path& path, std::string_view bytes) {
  const auto found = std::ranges::find(pending_, path, &Pending::path);
  std::FILE* file = (found == pending_.end() ? start(path) : *found).file.get();
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file) != 1)
    fail_with_errno("write", path);
}

void AtomicFiles::commit() {
  for (const Pending& pending : pending_) {
    if (std::fflush(pending.file.get()) != 0 || ::fsync(fileno(pending.file.get())) != 0) {
      fail_with_errno("write", pending.path);
    }
  }
  for (const Pending& pending : pending_) {
    if (std::rename(pending.temporary.c_str(), pending.target.c_str()) != 0)
      fail_with_errno("write", pending.path);
  }
  pending_.clear();
}

}  // namespace oarlock::plugin
