// A GPU. All sessions on it share one of these, which lives as long as the process.
#pragma once

#include <atomic>
#include <functional>

#include "runtime/pool.hpp"
#include "runtime/stream.hpp"

namespace oarlock::gpu {

// A vendor's runtime does not survive `fork`: in the child even a clean-up call may hang.
bool is_forked_child();
void require_not_forked();

class Device {
 public:
  // Throws, naming the cause, unless the device exists and can run this build's kernels.
  static Device& open(int index);
  // After the last session, the device gets its memory back.
  void close();

  int index() const { return index_; }
  const Properties& properties() const { return properties_; }
  Backlog& backlog() { return backlog_; }
  Pool& pool() { return pool_; }

  std::shared_ptr<void> allocate_owned(size_t bytes);
  void release_memory();

  // A stream's pinned memory is slow to get and to free, so a few are kept for their next user.
  std::unique_ptr<Stream> take_stream();
  void give_back(std::unique_ptr<Stream> stream);
  // For work that belongs to no run: lends `work` a stream, and waits for it.
  void run_now(const std::function<void(Stream&)>& work);

 private:
  explicit Device(int index);
  void require_kernels_run();

  int index_;
  Properties properties_;
  Backlog backlog_;
  Pool pool_;
  bool has_run_kernel_ = false;
  std::atomic<int> sessions_ = 0;
  std::mutex idle_streams_mutex_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
};

}  // namespace oarlock::gpu
