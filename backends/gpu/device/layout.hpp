// How the host tells a kernel where elements lie. Offsets and counts are 32-bit, in elements.
#pragma once

#include <cstdint>

#include "runtime/launch.hpp"

namespace oarlock::gpu {

// Short of 2^31, so that an index may step past the end without overflowing.
inline constexpr int64_t kMaxElements = 2'000'000'000;
inline constexpr int kMaxAxes = 12;

enum class Element { kF32, kF16, kBF16, kF64, kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64 };

struct Source {
  const void* data = nullptr;
  Element type = Element::kF32;
};

struct Target {
  void* data = nullptr;
  Element type = Element::kF32;
};

template <class T>
GPU_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
GPU_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
GPU_HOST_DEVICE constexpr int64_t divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

// Divides by multiplying: GPUs have no instruction for integer division.
struct Divisor {
  int value = 1;
  uint32_t multiplier = 1;
  int shift = 0;

  Divisor() = default;
  // Zero stands for 1. Nothing is counted along an empty axis.
  explicit Divisor(int64_t divisor) : value(divisor > 1 ? static_cast<int>(divisor) : 1) {
    while (int64_t{1} << shift < value) ++shift;
    multiplier = static_cast<uint32_t>((((uint64_t{1} << shift) - value) << 32) / value + 1);
  }

  // Gives the remainder of `index`, which is not negative, and leaves the quotient in it.
  GPU_HOST_DEVICE int peel(int& index) const {
    const auto whole = static_cast<uint32_t>(index);
    const auto high = static_cast<uint32_t>(uint64_t{whole} * multiplier >> 32);
    index = static_cast<int>((high + whole) >> shift);
    return static_cast<int>(whole) - index * value;
  }
};

template <int kTensors>
struct Offsets {
  int of[kTensors];
};

// Nested loops over several tensors, innermost first.
template <int kTensors>
struct Nest {
  int count = 1;
  int rank = 1;
  Divisor dims[kMaxAxes];
  int strides[kMaxAxes][kTensors] = {};

  GPU_HOST_DEVICE Offsets<kTensors> locate(int index) const {
    Offsets<kTensors> at{};
    for (int axis = 0; axis + 1 < rank; ++axis) {
      const int place = dims[axis].peel(index);
      for (int i = 0; i < kTensors; ++i) at.of[i] += place * strides[axis][i];
    }
    for (int i = 0; i < kTensors; ++i) at.of[i] += index * strides[rank - 1][i];
    return at;
  }
};

inline constexpr int kTeamBlockThreads = 512;

// How a block's threads share several jobs, as two fields of the bits of a thread's index. Each job
// has 2^bits members, which lie 2^shift threads apart.
struct Team {
  int bits = 0;
  int shift = 0;

  GPU_HOST_DEVICE int size() const { return 1 << bits; }
  GPU_HOST_DEVICE int jobs_per_block() const { return kTeamBlockThreads >> bits; }
};

}  // namespace oarlock::gpu
