// The language of device files, which nvcc, hipcc and (for the emulated device) g++ all compile.
//
// A kernel is a trivially copyable struct. Its members are its parameters:
//
//   struct Reverse {
//     static constexpr int kThreads = 256;            // Blocks have one axis.
//     static constexpr int kMinBlocks = 2;            // Optional: caps registers so that 2 fit.
//     struct Shared { float values[kThreads]; };      // Optional. Starts uninitialised.
//     float* data;
//     GPU_DEVICE void operator()(Shared& shared) const {
//       shared.values[thread_index()] = data[global_index<kThreads>()];
//       sync_block();
//       data[global_index<kThreads>()] = shared.values[kThreads - 1 - thread_index()];
//     }
//   };
//   launch(stream, {count / Reverse::kThreads}, Reverse{data});
//
// Every thread of a block must reach each `sync_block`, and every lane of a warp each shuffle and
// `sync_warp`. Lanes do not run in step. Kernels may call <cmath>'s C functions (`expf`) and the
// standard library's constexpr ones (`std::min`).
//
// Each target's header defines:
//
//   int thread_index(), block_x(), block_y(), block_z(), grid_x(), grid_y(), grid_z()
//   int warp_size()                           32 or 64; not a constant expression
//   void sync_block(), sync_warp()
//   void fence_device()                       other blocks see earlier writes before later ones
//   T atomic_add(T*, T)                       int, unsigned, unsigned long long, float, double
//   T atomic_max(T*, T), atomic_min(T*, T)    int, unsigned, unsigned long long
//   T atomic_compare_swap(T*, T expected, T)  the same; all give the old value
//   uint32_t multiply_high(uint32_t, uint32_t)
//   float reciprocal_sqrt(float)
//   GPU_UNROLL                                before a loop of constant length
//   GPU_KEEP_ROLLED                           before a loop whose body is too long to repeat
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "runtime/launch.hpp"

namespace oarlock::gpu {

template <class Kernel>
concept UsesSharedMemory = requires { typename Kernel::Shared; };

}  // namespace oarlock::gpu

#if defined(__CUDACC__) || defined(__HIP__)
#include "runtime/hardware_target.hpp"
#else
#include "emulator/target.hpp"
#endif

namespace oarlock::gpu {

// Queues the kernel, unless the grid is empty. Throws if the launch is refused.
template <class Kernel>
void launch(Stream& stream, Grid grid, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= kMaxKernelBytes);
  static_assert(Kernel::kThreads % kMaxWarpSize == 0 && Kernel::kThreads <= kMaxBlockThreads,
                "a block is made of whole warps of either width");
  if constexpr (UsesSharedMemory<Kernel>) {
    static_assert(std::is_trivial_v<typename Kernel::Shared> &&
                  sizeof(typename Kernel::Shared) <= kMaxSharedBytes);
  }
  launch_entry(stream, target::entry_of<Kernel>(), grid, Kernel::kThreads, &kernel);
}

template <int kThreads>
GPU_DEVICE int64_t global_index() {
  return int64_t{block_x()} * kThreads + thread_index();
}
GPU_DEVICE int lane_index() { return thread_index() & (warp_size() - 1); }
GPU_DEVICE int warp_index() { return static_cast<unsigned>(thread_index()) / warp_size(); }

// Applies a shuffle of 32-bit words to a value of any size.
template <class T, class ShuffleWord>
GPU_DEVICE T shuffle_words(T value, ShuffleWord shuffle_word) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  target::copy_bytes(words, &value, sizeof(T));
  for (uint32_t& word : words) word = shuffle_word(word);
  target::copy_bytes(&value, words, sizeof(T));
  return value;
}

// The value that `lane` gives. Lanes count modulo the warp's width.
template <class T>
GPU_DEVICE T shuffle(T value, int lane) {
  return shuffle_words(value, [lane](uint32_t word) { return target::shuffle(word, lane); });
}
// The value of lane `lane_index() ^ mask`, for a mask below the warp's width.
template <class T>
GPU_DEVICE T shuffle_xor(T value, int mask) {
  return shuffle_words(value, [mask](uint32_t word) { return target::shuffle_xor(word, mask); });
}

// Loaded and stored by one instruction, from an address that is a multiple of its size.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T items[kCount];
  GPU_HOST_DEVICE T& operator[](int index) { return items[index]; }
  GPU_HOST_DEVICE const T& operator[](int index) const { return items[index]; }
};

// The 16-bit floats are for storage. Narrowing rounds ties to even.
struct Half {
  uint16_t bits;

  Half() = default;
  GPU_DEVICE explicit Half(float value) : bits(target::float_to_half(value)) {}
  GPU_DEVICE explicit operator float() const { return target::half_to_float(bits); }
};

template <class To, class From>
GPU_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  target::copy_bytes(&to, &from, sizeof to);
  return to;
}

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  GPU_DEVICE explicit BFloat16(float value) {
    const auto wide = bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits = is_nan ? wide >> 16 | 0x40 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  GPU_DEVICE explicit operator float() const { return bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace oarlock::gpu
