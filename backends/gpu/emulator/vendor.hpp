// The emulated runtime, as runtime/ calls it.
#pragma once

#include "emulator/api.hpp"
#include "oarlock/base.h"

#define GPU_API(name) emulated##name

namespace oarlock::gpu::vendor {

inline constexpr char kName[] = "emulated";
inline constexpr char kDoc[] = "For tests: the GPU's kernels and runtime, run on the host.";
inline constexpr char kRuntime[] = "the emulated runtime";
inline constexpr char kArchitectures[] = "the host";
inline constexpr int32_t kDeviceType = OAR_DEVICE_OTHER;
inline constexpr emulatedError_t kUnloading = emulatedErrorUnloading;

using Extent = EmulatedExtent;

inline bool lacks_code(emulatedError_t status) {
  return status == emulatedErrorNoKernelImageForDevice;
}
inline emulatedStream_t default_stream() { return nullptr; }

inline constexpr char kAllocatePinned[] = "HostAlloc";
inline emulatedError_t allocate_pinned(void** memory, size_t bytes) {
  return emulatedHostAlloc(memory, bytes);
}
inline emulatedError_t free_pinned(void* memory) { return emulatedFreeHost(memory); }

}  // namespace oarlock::gpu::vendor
