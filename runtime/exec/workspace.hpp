// What one run borrows from its session: arenas, a stream, and the plans of recent shapes.
#pragma once

#include <memory>
#include <vector>

#include "exec/plan.hpp"

namespace oarlock::exec {

// Memory that only grows. It comes straight from the system or the device, and goes straight back.
class Arena {
 public:
  // Null for the host.
  explicit Arena(const Backend* device) : device_(device) {}
  Arena(const Arena&) = delete;
  ~Arena() { release(); }

  size_t size() const { return size_; }
  // What it held is lost.
  char* reserve(size_t bytes);
  void release();

 private:
  const Backend* device_;
  void* memory_ = nullptr;
  size_t size_ = 0;
};

class Workspace {
 public:
  Workspace(const Schedule& schedule, const Backend& chosen);
  ~Workspace();

  Plan& plan_for(const Routine& routine, const Segment& segment, std::span<const Variable> frame,
                 size_t thread_count);
  Arena& arena(bool on_device) { return on_device ? device_arena_ : host_arena_; }
  size_t arena_bytes() const { return host_arena_.size() + device_arena_.size(); }
  void* stream() const { return stream_; }
  void wait_for_stream() const;

 private:
  const Backend& chosen_;
  Arena host_arena_{nullptr};
  Arena device_arena_;
  void* stream_ = nullptr;
  std::vector<std::vector<std::unique_ptr<Plan>>>
      plans_;  // For each segment, the latest used first.
  std::vector<int64_t> key_;
};

}  // namespace oarlock::exec
