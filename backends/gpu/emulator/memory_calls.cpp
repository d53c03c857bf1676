// Allocating, copying and filling.
#include <cstring>

#include "emulator/machine.hpp"

using namespace oarlock::gpu::emulator;

namespace {

void expect_memory(const Memory& memory, const void* start, size_t bytes, bool on_device) {
  expect(on_device ? memory.is_on_device(start, bytes) : memory.is_pinned(start, bytes),
         on_device ? "the bytes do not lie in an allocation on the device"
                   : "the bytes do not lie in pinned memory",
         emulatedErrorIllegalAddress);
}

// For the calls that CUDA deems unsafe on a thread that is capturing.
emulatedError_t serve_unsafe(const char* function, const std::function<void(Memory&)>& body) {
  return serve(function, [&](Machine& state) {
    state.forbid_own_capture();
    body(state.memory);
  });
}

}  // namespace

emulatedError_t emulatedMalloc(void** start, size_t bytes) {
  return serve_unsafe(__func__, [&](Memory& memory) { *start = memory.allocate(bytes); });
}

emulatedError_t emulatedFree(void* start) {
  return serve_unsafe(__func__, [&](Memory& memory) { memory.free(start); });
}

emulatedError_t emulatedHostAlloc(void** start, size_t bytes) {
  return serve_unsafe(__func__, [&](Memory& memory) { *start = memory.allocate_pinned(bytes); });
}

emulatedError_t emulatedFreeHost(void* start) {
  return serve_unsafe(__func__, [&](Memory& memory) { memory.free_pinned(start); });
}

emulatedError_t emulatedHostGetDevicePointer(void** on_device, void* start, unsigned) {
  return serve(__func__, [&](Machine& state) {
    expect_memory(state.memory, start, 1, false);
    *on_device = start;
  });
}

emulatedError_t emulatedMemGetInfo(size_t* available, size_t* total) {
  return serve(__func__, [&](Machine& state) {
    *available = state.memory.available();
    *total = state.memory.capacity;
  });
}

void emulatedSetCapacity(size_t bytes) {
  const std::lock_guard lock(machine().mutex);
  machine().memory.capacity = bytes;
}

emulatedError_t emulatedMemcpyAsync(void* to, const void* from, size_t bytes,
                                    emulatedMemcpyKind kind, emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    const auto expect_both = [=, &memory = state.memory] {
      expect_memory(memory, to, bytes, kind != emulatedMemcpyDeviceToHost);
      expect_memory(memory, from, bytes, kind != emulatedMemcpyHostToDevice);
    };
    expect_both();
    const auto distance = std::abs(static_cast<char*>(to) - static_cast<const char*>(from));
    expect(static_cast<size_t>(distance) >= bytes, "the two sides of a copy overlap");
    state.queue_of(stream)->add([=] {
      expect_both();  // Either may have been freed since.
      std::memcpy(to, from, bytes);
    });
  });
}

emulatedError_t emulatedMemsetAsync(void* to, int value, size_t bytes, emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    state.queue_of(stream)->add([=, &memory = state.memory] {
      expect_memory(memory, to, bytes, true);
      std::memset(to, value, bytes);
    });
  });
}
