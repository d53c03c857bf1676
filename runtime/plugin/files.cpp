#include "plugin/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "ir/support.hpp"

namespace oarlock::plugin {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path,
                                  int cause = errno) {
  if (cause == ENOMEM) throw std::bad_alloc();
  ir::raise(
      cause == ENOENT ? OAR_ERROR_NOT_FOUND : OAR_ERROR_IO,
      cat("cannot ", action, " ", path.string(), ": ", std::generic_category().message(cause)));
}

void move_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_with_errno("write", to);
}

fs::path waiting(const fs::path& graph, std::string_view part) {
  return graph.parent_path() / cat(".", graph.filename().native(), ".new-", part);
}

void settle_killed_save(const fs::path& graph) {
  if (const fs::path current = current_graph_file(graph); current != graph)
    move_file(current, graph);
  for (const char* part : {"graph", "weights"}) ::unlink(waiting(graph, part).c_str());
}

}  // namespace

fs::path current_graph_file(const fs::path& graph) {
  const fs::path target = fs::is_symlink(graph) ? fs::weakly_canonical(graph) : graph;
  std::error_code ignored;
  const bool is_waiting = fs::is_regular_file(waiting(target, "graph"), ignored) &&
                          !fs::exists(waiting(target, "weights"), ignored);
  return is_waiting ? waiting(target, "graph") : graph;
}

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
  // The graph goes first: waiting alone, it would count.
  for (; !pending_.empty(); pending_.pop_back()) ::unlink(pending_.back().temporary.c_str());
}

AtomicFiles::Pending& AtomicFiles::start(const fs::path& path) try {
  Pending pending{path, fs::weakly_canonical(fs::absolute(path))};
  const fs::file_status old = fs::status(pending.target);
  if (fs::exists(old) && !fs::is_regular_file(old))
    ir::raise(OAR_ERROR_IO, cat("cannot write ", path.string(), ": it is a folder or a device"));
  pending.temporary =
      pending.target.parent_path() / cat(".oarlock-", std::random_device()(), ".tmp");
  pending_.reserve(pending_.size() + 1);  // A file that is not listed would never be removed.
  pending.file.reset(std::fopen(pending.temporary.c_str(), "wbxe"));
  if (!pending.file) fail_with_errno("write", path);
  Pending& started = pending_.emplace_back(std::move(pending));
  if (fs::exists(old)) fs::permissions(started.temporary, old.permissions());
  return started;
} catch (const fs::filesystem_error& error) {
  fail_with_errno("write", path, error.code().value());
}

void AtomicFiles::append(const fs::path& path, std::string_view bytes) {
  const auto found = std::ranges::find(pending_, path, &Pending::path);
  std::FILE* file = (found == pending_.end() ? start(path) : *found).file.get();
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file) != 1)
    fail_with_errno("write", path);
}

void AtomicFiles::commit(const fs::path& graph) {
  for (const Pending& pending : pending_) {
    if (std::fflush(pending.file.get()) != 0 || ::fsync(fileno(pending.file.get())) != 0)
      fail_with_errno("write", pending.path);
  }
  if (!graph.empty()) settle_killed_save(fs::weakly_canonical(fs::absolute(graph)));
  // The graph takes its name last.
  std::ranges::stable_partition(pending_, [&](const Pending& file) { return file.path != graph; });
  if (pending_.size() == 2 && pending_[1].path == graph)
    return commit_model(pending_[1], pending_[0]);
  for (const Pending& pending : pending_) move_file(pending.temporary, pending.target);
  pending_.clear();
}

// Two renames cannot be one step. So the new graph waits under a name that readers know, and counts
// from the moment that the waiting weights beside it are gone, which is when they take their name.
void AtomicFiles::commit_model(Pending& graph, Pending& weights) {
  for (const auto& [file, part] : {std::pair(&weights, "weights"), {&graph, "graph"}}) {
    fs::path name = waiting(graph.target, part);
    move_file(file->temporary, name);
    file->temporary = std::move(name);
  }
  move_file(weights.temporary, weights.target);
  const Pending last = std::move(graph);
  pending_.clear();
  move_file(last.temporary, last.target);
}

}  // namespace oarlock::plugin
