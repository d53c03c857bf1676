// portable.hpp's primitives for nvcc and hipcc.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#define GPU_UNROLL _Pragma("unroll")
#define GPU_KEEP_ROLLED _Pragma("unroll 1")

namespace oarlock::gpu {

GPU_DEVICE int thread_index() { return threadIdx.x; }
GPU_DEVICE int block_x() { return blockIdx.x; }
GPU_DEVICE int block_y() { return blockIdx.y; }
GPU_DEVICE int block_z() { return blockIdx.z; }
GPU_DEVICE int grid_x() { return gridDim.x; }
GPU_DEVICE int grid_y() { return gridDim.y; }
GPU_DEVICE int grid_z() { return gridDim.z; }
GPU_DEVICE void sync_block() { __syncthreads(); }
GPU_DEVICE void fence_device() { __threadfence(); }
GPU_DEVICE uint32_t multiply_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }
GPU_DEVICE float reciprocal_sqrt(float value) { return rsqrtf(value); }

template <class T>
GPU_DEVICE T atomic_add(T* address, T value) {
  return atomicAdd(address, value);
}
template <class T>
GPU_DEVICE T atomic_max(T* address, T value) {
  return atomicMax(address, value);
}
template <class T>
GPU_DEVICE T atomic_min(T* address, T value) {
  return atomicMin(address, value);
}
template <class T>
GPU_DEVICE T atomic_compare_swap(T* address, T expected, T value) {
  return atomicCAS(address, expected, value);
}

#ifdef __HIP__

#define GPU_GRID_CONSTANT

GPU_DEVICE int warp_size() { return warpSize; }
// A wavefront's lanes do run in step, so only the order of memory accesses needs keeping.
GPU_DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

namespace target {

GPU_DEVICE void copy_bytes(void* to, const void* from, size_t bytes) {
  __builtin_memcpy(to, from, bytes);
}
GPU_DEVICE uint32_t shuffle(uint32_t word, int lane) {
  return __shfl(word, lane & (warp_size() - 1));
}
GPU_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) { return __shfl_xor(word, mask); }
GPU_DEVICE uint16_t float_to_half(float value) {
  return __builtin_bit_cast(uint16_t, static_cast<_Float16>(value));
}
GPU_DEVICE float half_to_float(uint16_t bits) { return __builtin_bit_cast(_Float16, bits); }

}  // namespace target

#else

// Lets a kernel index the arrays among its parameters without copying them to local memory.
#define GPU_GRID_CONSTANT __grid_constant__

GPU_DEVICE int warp_size() { return 32; }
GPU_DEVICE void sync_warp() { __syncwarp(); }

namespace target {

inline constexpr unsigned kEveryLane = 0xffffffff;

GPU_DEVICE void copy_bytes(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }
GPU_DEVICE uint32_t shuffle(uint32_t word, int lane) { return __shfl_sync(kEveryLane, word, lane); }
GPU_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) {
  return __shfl_xor_sync(kEveryLane, word, mask);
}
// As cuda_fp16.h converts, without the time that it takes to compile.
GPU_DEVICE uint16_t float_to_half(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
GPU_DEVICE float half_to_float(uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

}  // namespace target

#endif

namespace target {

// HIP's second launch bound counts wavefronts, not blocks, and is left at its default.
template <class Kernel>
inline constexpr int kMinBlocks = 1;
#ifndef __HIP__
template <class Kernel>
  requires(Kernel::kMinBlocks > 0)
inline constexpr int kMinBlocks<Kernel> = Kernel::kMinBlocks;
#endif

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, kMinBlocks<Kernel>)
    entry(const GPU_GRID_CONSTANT Kernel kernel) {
  if constexpr (UsesSharedMemory<Kernel>) {
    __shared__ typename Kernel::Shared shared;
    kernel(shared);
  } else {
    kernel();
  }
}

template <class Kernel>
const void* entry_of() {
  return reinterpret_cast<const void*>(&entry<Kernel>);
}

}  // namespace target
}  // namespace oarlock::gpu
