// Reading files, and writing them atomically.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace oarlock::plugin {

// At most `limit` bytes, with room reserved for `spare` more.
std::string read_file(const std::filesystem::path& path, size_t limit, size_t spare = 0);

// Where the current contents of a graph file are: elsewhere if a save was killed at its last step.
std::filesystem::path current_graph_file(const std::filesystem::path& graph);

// Files that appear under their names at `commit`, or not at all. If they are a graph and its
// weights, `current_graph_file` gives the graph that belongs to the weights at every moment.
class AtomicFiles {
 public:
  AtomicFiles() = default;
  AtomicFiles(const AtomicFiles&) = delete;
  ~AtomicFiles();

  void append(const std::filesystem::path& path, std::string_view bytes);
  void commit(const std::filesystem::path& graph = {});

 private:
  struct Pending {
    std::filesystem::path path;
    std::filesystem::path target;  // Behind any symbolic link.
    std::filesystem::path temporary;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{nullptr, std::fclose};
  };
  Pending& start(const std::filesystem::path& path);
  void commit_model(Pending& graph, Pending& weights);

  std::vector<Pending> pending_;
};

}  // namespace oarlock::plugin
