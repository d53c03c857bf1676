// portable.hpp's primitives for the emulated device.
#pragma once

#include <algorithm>
#include <cstring>

#include "emulator/block.hpp"

// Unrolling by hand would only slow the build.
#define GPU_UNROLL
#define GPU_KEEP_ROLLED

namespace oarlock::gpu {

inline int thread_index() { return emulator::position.thread; }
inline int block_x() { return emulator::position.block[0]; }
inline int block_y() { return emulator::position.block[1]; }
inline int block_z() { return emulator::position.block[2]; }
inline int grid_x() { return emulator::position.grid[0]; }
inline int grid_y() { return emulator::position.grid[1]; }
inline int grid_z() { return emulator::position.grid[2]; }
inline int warp_size() { return emulator::position.warp_size; }
inline void sync_block() { emulator::wait_for_block(); }
inline void sync_warp() { emulator::exchange(0, 0); }
inline void fence_device() {}
inline uint32_t multiply_high(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }
inline float reciprocal_sqrt(float value) { return 1 / std::sqrt(value); }

namespace target {

template <class T>
concept AtomicInteger =
    std::is_same_v<T, int> || std::is_same_v<T, unsigned> || std::is_same_v<T, unsigned long long>;

// One emulated thread runs at a time.
template <class T>
T replace(T* address, T value) {
  const T old = *address;
  *address = value;
  return old;
}

inline void copy_bytes(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
inline uint32_t shuffle(uint32_t word, int lane) {
  return emulator::exchange(word, lane & (warp_size() - 1));
}
inline uint32_t shuffle_xor(uint32_t word, int mask) {
  return emulator::exchange(word, (thread_index() & (warp_size() - 1)) ^ mask);
}
uint16_t float_to_half(float value);
float half_to_float(uint16_t bits);

template <class Kernel>
void run_threads(const void* parameters, [[maybe_unused]] void* shared) {
  const Kernel& kernel = *static_cast<const Kernel*>(parameters);
  do {
    if constexpr (UsesSharedMemory<Kernel>) {
      kernel(*static_cast<typename Kernel::Shared*>(shared));
    } else {
      kernel();
    }
  } while (emulator::start_next_thread());
}

template <class Kernel>
void clear_padding([[maybe_unused]] void* parameters) {
#if __has_builtin(__builtin_clear_padding)
  // Outside a union, GCC 12 clears the wrong bytes after a long array of structs.
  union Whole {
    Kernel kernel;
  };
  __builtin_clear_padding(static_cast<Whole*>(parameters));
#endif
}

template <class Kernel>
constexpr size_t shared_bytes() {
  if constexpr (UsesSharedMemory<Kernel>) return sizeof(typename Kernel::Shared);
  return 0;
}

template <class Kernel>
const void* entry_of() {
  static const emulator::Entry entry{__PRETTY_FUNCTION__, run_threads<Kernel>,
                                     clear_padding<Kernel>, sizeof(Kernel), shared_bytes<Kernel>()};
  return &entry;
}

}  // namespace target

template <class T>
  requires target::AtomicInteger<T> || std::is_floating_point_v<T>
T atomic_add(T* address, T value) {
  if constexpr (std::is_same_v<T, int>) {
    return target::replace<int>(address, static_cast<unsigned>(*address) + value);  // It wraps.
  } else {
    return target::replace<T>(address, *address + value);
  }
}
template <target::AtomicInteger T>
T atomic_max(T* address, T value) {
  return target::replace(address, std::max(*address, value));
}
template <target::AtomicInteger T>
T atomic_min(T* address, T value) {
  return target::replace(address, std::min(*address, value));
}
template <target::AtomicInteger T>
T atomic_compare_swap(T* address, T expected, T value) {
  return target::replace(address, *address == expected ? value : *address);
}

}  // namespace oarlock::gpu
