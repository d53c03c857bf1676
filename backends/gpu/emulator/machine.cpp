// Devices, errors and the controls for tests.
#include "emulator/machine.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace oarlock::gpu::emulator {
namespace {

thread_local std::string last_error_text;
thread_local emulatedError_t last_error = emulatedSuccess;

// A real runtime may hang or crash, which no caller can handle.
void abort_after_fork(const char* function) {
  static const pid_t first_user = getpid();
  if (getpid() == first_user) return;
  std::fprintf(stderr, "%s was called in a forked child\n", function);
  std::abort();
}

}  // namespace

Machine::Machine() {
  for (int device = 0; device < kDeviceCount; ++device) {
    default_streams[device].queue = *queues.insert(std::make_shared<Queue>(device)).first;
  }
}

const std::shared_ptr<Queue>& Machine::queue_of(emulatedStream_t stream) {
  const auto& queue = (stream ? *stream : default_streams[current_device]).queue;
  expect(queue->device == current_device, "the stream is not of the current device");
  return queue;
}

void Machine::run_until(Queue& queue, size_t position) {
  if (queue.done >= position) return;
  const Memory::Access access(memory);
  queue.run_until(position);
}

void Machine::forbid_capture(Queue& queue) {
  if (!queue.capture) return;
  queue.capture->is_spoilt = true;
  throw Failure{emulatedErrorStreamCaptureUnsupported, "not permitted during a capture"};
}

void Machine::forbid_own_capture() {
  for (const auto& queue : queues) {
    if (queue->capture && queue->capture->thread == std::this_thread::get_id()) {
      forbid_capture(*queue);
    }
  }
}

Machine& machine() {
  static Machine& only = *new Machine;
  return only;
}

emulatedError_t serve(const char* function, const std::function<void(Machine&)>& body,
                      bool always_acts) {
  abort_after_fork(function);
  try {
    Machine& state = machine();
    const std::lock_guard lock(state.mutex);
    const std::string call(function + std::string_view("emulated").size());
    ++state.call_counts[call];
    ++state.call_counts[""];
    auto& injection = state.injection;
    const bool fails = (injection.call.empty() || injection.call == call) &&
                       injection.skipped >= 0 && injection.skipped-- == 0;
    if (!fails || always_acts) body(state);
    expect(!fails, "injected failure", injection.error);
    return emulatedSuccess;
  } catch (const Failure& failure) {
    last_error_text = failure.text;
    return last_error = failure.status;
  }
}

}  // namespace oarlock::gpu::emulator

using namespace oarlock::gpu::emulator;

const char* emulatedGetErrorString(emulatedError_t) { return last_error_text.c_str(); }

emulatedError_t emulatedGetLastError() { return std::exchange(last_error, emulatedSuccess); }

emulatedError_t emulatedGetDeviceCount(int* count) {
  return serve(__func__, [&](Machine&) { *count = kDeviceCount; });
}

emulatedError_t emulatedGetWarpSize(int* warp_size, int device) {
  return serve(__func__, [&](Machine&) { *warp_size = warp_size_of(device); });
}

emulatedError_t emulatedGetDevice(int* device) {
  return serve(__func__, [&](Machine&) { *device = current_device; });
}

emulatedError_t emulatedSetDevice(int device) {
  return serve(__func__, [&](Machine&) {
    expect(device >= 0 && device < kDeviceCount, "there is no such device");
    current_device = device;
  });
}

emulatedError_t emulatedDeviceSynchronize() {
  return serve(__func__, [](Machine& state) {
    for (const auto& queue : state.queues) {
      if (queue->device != current_device) continue;
      Machine::forbid_capture(*queue);
      state.run_until(*queue, queue->end());
    }
  });
}

void emulatedInjectFailure(const char* call, int skipped, emulatedError_t error) {
  const std::lock_guard lock(machine().mutex);
  machine().injection = {call, skipped, error};
}

int64_t emulatedCallCount(const char* call) {
  const std::lock_guard lock(machine().mutex);
  return machine().call_counts[call];
}
