// What device files and the host's side share: streams, grids and the report of a kernel's fault.
// It includes neither the SDK nor a vendor's header.
#pragma once

#include <cstddef>
#include <cstdint>

// GPU_DEVICE marks what only kernels call, and GPU_HOST_DEVICE what the host calls too.
#if defined(__CUDACC__) || defined(__HIP__)
#define GPU_DEVICE __attribute__((device)) inline __attribute__((always_inline))
#define GPU_HOST_DEVICE __attribute__((host)) GPU_DEVICE
#else
#define GPU_DEVICE inline
#define GPU_HOST_DEVICE inline
#endif

namespace oarlock::gpu {

class Stream;

// In blocks.
struct Grid {
  int64_t x = 1, y = 1, z = 1;
};
inline constexpr int64_t kMaxGridYZ = 65535;
// HIP counts the threads along x in 32 bits.
inline constexpr int64_t kMaxThreadsAlongX = 0xffffffff;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr size_t kMaxSharedBytes = 48 << 10;
inline constexpr size_t kMaxKernelBytes = 4000;
inline constexpr int kMinWarpSize = 32;
inline constexpr int kMaxWarpSize = 64;

// In host memory that the device can write.
struct FaultRecord {
  int64_t message = 0;  // 0 until a kernel reports a fault.
  int64_t values[2] = {};
};

// A kernel's member through which it reports bad data, such as an index out of range. The kernel
// goes on and must stay within its tensors. The next wait for the stream throws.
struct FaultFlag {
  volatile FaultRecord* record = nullptr;
  int64_t message = 0;

  GPU_DEVICE void raise(int64_t first = 0, int64_t second = 0) const {
    if (record->message != 0) return;
    record->values[0] = first;
    record->values[1] = second;
    record->message = message;
  }
};

// `message` is a literal. Each "{}" in it stands for the next value given to `raise`.
FaultFlag fault_flag(Stream& stream, const char* message);

// For kernels in which the last block to finish does more. They are zero, in the device's memory,
// and each kernel must leave them so.
inline constexpr int kCounterCount = 4096;
unsigned* zeroed_counters(Stream& stream);

// These are queued on the stream, can be captured, and throw if the runtime refuses them.
void copy_on_device(Stream& stream, void* to, const void* from, size_t bytes);
void fill_bytes(Stream& stream, void* to, uint8_t value, size_t bytes);
// For `launch` in portable.hpp.
void launch_entry(Stream& stream, const void* entry, Grid grid, int threads, const void* kernel);

}  // namespace oarlock::gpu
