// A queue of work on a device. One thread uses a stream at a time.
#pragma once

#include <shared_mutex>
#include <vector>

#include "runtime/backlog.hpp"
#include "runtime/launch.hpp"
#include "runtime/staging.hpp"

namespace oarlock::gpu {

class Device;

// Recorded work.
struct Graph {
  Owned<GPU_API(GraphExec_t), GPU_API(GraphExecDestroy)> executable;
  Backlog::Ticket last_launch = 0;
};

class Stream {
 public:
  explicit Stream(Device& device);
  Stream(const Stream&) = delete;
  ~Stream();

  StreamHandle handle() const { return handle_.get(); }
  // Lives around each call that queues work.
  [[nodiscard]] DeviceScope queueing();
  // Also throws what a kernel has reported.
  void wait();
  // Later work waits for what has been queued so far on the device's default stream.
  void follow_default();

  void begin_capture();
  Graph end_capture();
  void launch(Graph& graph);

  Staging& staging() { return staging_; }
  FaultFlag fault_flag(const char* message);
  unsigned* counters() const { return static_cast<unsigned*>(counters_.get()); }

 private:
  void throw_reported_fault();

  Device& device_;
  Owned<StreamHandle, GPU_API(StreamDestroy)> handle_;
  Staging staging_;
  Backlog::Ticket ticket_ = 0;  // 0 while idle.
  std::shared_lock<std::shared_mutex> capturing_;
  PinnedMemory fault_record_;
  void* fault_record_on_device_ = nullptr;
  std::vector<const char*> fault_messages_;
  std::shared_ptr<void> counters_;
  bool counters_are_zero_ = false;
};

}  // namespace oarlock::gpu
