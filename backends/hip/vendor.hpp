// HIP's runtime, as backends/gpu/runtime calls it.
#pragma once

#include <hip/hip_runtime_api.h>

#include "oarlock/base.h"

#define GPU_API(name) hip##name

namespace oarlock::gpu::vendor {

inline constexpr char kName[] = "hip";
inline constexpr char kDoc[] = "AMD GPUs.";
inline constexpr char kRuntime[] = "this version of ROCm";
inline constexpr char kArchitectures[] = OARLOCK_GPU_ARCHITECTURES;
inline constexpr int32_t kDeviceType = OAR_DEVICE_ROCM;
inline constexpr hipError_t kUnloading = hipErrorDeinitialized;

using Extent = dim3;

inline bool lacks_code(hipError_t status) {
  return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction;
}
inline hipStream_t default_stream() { return nullptr; }

inline constexpr char kAllocatePinned[] = "HostMalloc";
inline hipError_t allocate_pinned(void** memory, size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocMapped | hipHostMallocCoherent);
}
inline hipError_t free_pinned(void* memory) { return hipHostFree(memory); }

}  // namespace oarlock::gpu::vendor
