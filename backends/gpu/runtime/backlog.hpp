// Which work on a device may be unfinished, known without asking the device.
#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "runtime/calls.hpp"

namespace oarlock::gpu {

class Backlog {
 public:
  using Ticket = uint64_t;

  // A stream takes a ticket before it queues work, and hands it in after a wait.
  Ticket open() {
    const std::lock_guard lock(mutex_);
    open_.insert(++latest_);
    return latest_;
  }
  void close(Ticket ticket) {
    const std::lock_guard lock(mutex_);
    open_.erase(ticket);
  }
  bool is_open(Ticket ticket) const {
    const std::lock_guard lock(mutex_);
    return open_.contains(ticket);
  }
  Ticket latest() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }
  // The work of this ticket and of every earlier one is done.
  Ticket finished() const {
    const std::lock_guard lock(mutex_);
    return open_.empty() ? latest_ : *open_.begin() - 1;
  }

  // A wait for the whole device would spoil a capture on any thread, so each holds off the other.
  std::shared_lock<std::shared_mutex> begin_capture() { return std::shared_lock(captures_); }
  // Waits for all work on the current device, also that of other libraries.
  std::unique_lock<std::shared_mutex> drain() {
    std::unique_lock lock(captures_);
    GPU_CALL(DeviceSynchronize);
    return lock;
  }

 private:
  mutable std::mutex mutex_;
  std::set<Ticket> open_;
  Ticket latest_ = 0;
  std::shared_mutex captures_;
};

}  // namespace oarlock::gpu
