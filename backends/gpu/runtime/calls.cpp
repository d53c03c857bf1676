#include "runtime/calls.hpp"

#include "oarlock/sdk/error.hpp"

namespace oarlock::gpu {
namespace {

int32_t code_of(Status status) {
  if (status == GPU_API(ErrorMemoryAllocation)) return OAR_ERROR_MEMORY;
  return vendor::lacks_code(status) ? OAR_ERROR_UNSUPPORTED : OAR_ERROR_DEVICE;
}

const char* advice_on(Status status) {
  if (status == GPU_API(ErrorInitializationError)) {
    return "; this happens in a child that was forked after its parent had used the GPU";
  }
  if (status == GPU_API(ErrorIllegalAddress) || status == GPU_API(ErrorLaunchFailure)) {
    return "; a kernel has failed, and the device may be unusable until the process ends";
  }
  return "";
}

}  // namespace

void throw_call_error(Status status, const char* call) {
  static_cast<void>(GPU_API(GetLastError)());  // Another library may share the runtime's record.
  sdk::raise(code_of(status),
             cat(vendor::kName, call, ": ", GPU_API(GetErrorString)(status), advice_on(status)));
}

void warn_on_failure(Status status, const char* what) noexcept {
  if (status == GPU_API(Success) || status == vendor::kUnloading) return;
  static_cast<void>(GPU_API(GetLastError)());
  sdk::log(OAR_LOG_WARNING, vendor::kName, ": ", what, ": ", GPU_API(GetErrorString)(status));
}

Event new_event() {
  GPU_API(Event_t) event = nullptr;
  GPU_CALL(EventCreateWithFlags, &event, GPU_API(EventDisableTiming));
  return Event(event);
}

PinnedMemory new_pinned_memory(size_t bytes) {
  void* memory = nullptr;
  check_call(vendor::allocate_pinned(&memory, bytes), vendor::kAllocatePinned);
  return PinnedMemory(memory);
}

DeviceScope::DeviceScope(int index) : index_(index) {
  GPU_CALL(GetDevice, &previous_);
  if (previous_ != index_) GPU_CALL(SetDevice, index_);
}

DeviceScope::~DeviceScope() {
  if (previous_ != index_) warn_on_failure(GPU_API(SetDevice)(previous_), "restoring the device");
}

}  // namespace oarlock::gpu
