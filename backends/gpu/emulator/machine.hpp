// The state behind api.hpp. One call runs at a time.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "emulator/memory.hpp"
#include "emulator/queue.hpp"

namespace oarlock::gpu::emulator {

inline constexpr int kDeviceCount = 2;
inline constexpr int warp_size_of(int device) { return device == 0 ? 32 : 64; }

inline thread_local int current_device = 0;

struct Machine {
  Machine();

  // Of a stream on which the current device is to queue work.
  const std::shared_ptr<Queue>& queue_of(emulatedStream_t stream);
  void run_until(Queue& queue, size_t position);
  // Fails if `queue` is being captured, and spoils the capture.
  static void forbid_capture(Queue& queue);
  // The same for the calling thread's captures.
  void forbid_own_capture();

  std::mutex mutex;
  Memory memory;
  EmulatedStream default_streams[kDeviceCount];
  std::set<std::shared_ptr<Queue>> queues;
  std::map<std::string, int64_t, std::less<>> call_counts;
  struct {
    std::string call;
    int skipped = -1;
    emulatedError_t error = emulatedSuccess;
  } injection;
};

Machine& machine();

// Counts the call, and runs `body` unless a failure is injected. A call that `always_acts` has its
// effect even then.
emulatedError_t serve(const char* function, const std::function<void(Machine&)>& body,
                      bool always_acts = false);

}  // namespace oarlock::gpu::emulator
