// Threads that work on one job together. Shuffles stay within 32 lanes, which every warp has.
#pragma once

#include "device/elements.hpp"

namespace oarlock::gpu {

inline constexpr int kShuffleBits = 5;
static_assert(1 << kShuffleBits == kMinWarpSize);

template <class T>
struct TeamMemory {
  T values[kTeamBlockThreads];
};

GPU_DEVICE int member_of(Team team) { return thread_index() >> team.shift & (team.size() - 1); }

// Within the block.
GPU_DEVICE int job_of(Team team) {
  const int low = thread_index() & ((1 << team.shift) - 1);
  return (thread_index() >> (team.shift + team.bits) << team.shift) + low;
}

// Each member gets the total of those that lie in its own 32 lanes.
template <class T, class Combine>
GPU_DEVICE T combine_nearby(Team team, T value, Combine combine) {
  for (int bit = team.shift; bit < lesser(team.shift + team.bits, kShuffleBits); ++bit) {
    value = combine(value, shuffle_xor(value, 1 << bit));
  }
  return value;
}

// Each member gets the total of its team. The whole block must call it.
template <class T, class Combine>
GPU_DEVICE T combine_all(Team team, TeamMemory<T>& memory, T value, Combine combine) {
  value = combine_nearby(team, value, combine);
  const int step = 1 << greater(team.shift, kShuffleBits);
  const int span = team.size() << team.shift;
  if (span <= step) return value;
  memory.values[thread_index()] = value;
  sync_block();
  const T* parts = memory.values + (thread_index() & ~(span - step));
  value = parts[0];
  for (int part = step; part < span; part += step) value = combine(value, parts[part]);
  sync_block();
  return value;
}

template <class T>
GPU_DEVICE T sum_all(Team team, TeamMemory<T>& memory, T value) {
  return combine_all(team, memory, value, [](T a, T b) { return a + b; });
}

}  // namespace oarlock::gpu
