#include "oarlock/sdk/error.hpp"
#include "runtime/calls.hpp"

namespace oarlock::gpu::vendor {

void require_driver() {
  int version = 0;
  const cudaError_t status = cudaDriverGetVersion(&version);
  if (status == cudaErrorStubLibrary || (status == cudaSuccess && version == 0)) {
    sdk::raise(OAR_ERROR_DEVICE, "no device: NVIDIA's driver (libcuda.so.1) is not installed");
  }
  check_call(status, "DriverGetVersion");
}

Properties properties(int index) {
  cudaDeviceProp found{};
  GPU_CALL(GetDeviceProperties, &found, index);
  return {found.name, cat("sm_", found.major, found.minor), found.multiProcessorCount,
          found.warpSize};
}

void declare_tensors(StreamHandle, const oar_call&) {}

}  // namespace oarlock::gpu::vendor
