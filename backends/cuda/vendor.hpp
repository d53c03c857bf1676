// CUDA's runtime, as backends/gpu/runtime calls it.
#pragma once

#include <cuda_runtime_api.h>

#include "oarlock/base.h"

#define GPU_API(name) cuda##name

namespace oarlock::gpu::vendor {

inline constexpr char kName[] = "cuda";
inline constexpr char kDoc[] = "NVIDIA GPUs.";
inline constexpr char kRuntime[] = "CUDA " OARLOCK_GPU_RUNTIME_VERSION;
inline constexpr char kArchitectures[] = OARLOCK_GPU_ARCHITECTURES;
inline constexpr int32_t kDeviceType = OAR_DEVICE_CUDA;
inline constexpr cudaError_t kUnloading = cudaErrorCudartUnloading;

using Extent = dim3;

inline bool lacks_code(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
         status == cudaErrorUnsupportedPtxVersion;
}
inline cudaStream_t default_stream() { return cudaStreamLegacy; }

inline constexpr char kAllocatePinned[] = "HostAlloc";
inline cudaError_t allocate_pinned(void** memory, size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
}
inline cudaError_t free_pinned(void* memory) { return cudaFreeHost(memory); }

}  // namespace oarlock::gpu::vendor
