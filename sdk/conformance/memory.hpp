// A backend's memory and streams, reached without a session.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "oarlock/backend.h"

namespace oarlock::conformance {

using Bytes = std::vector<uint8_t>;

// Each function throws the backend's error.
struct Memory {
  const oar_backend_def* device = nullptr;  // Null for the host's memory.
  void* state = nullptr;
  void* stream = nullptr;

  // The address may mean nothing to the host.
  std::shared_ptr<uint8_t> allocate(size_t bytes) const;
  void copy(void* to, const void* from, size_t bytes, int32_t direction) const;
  void write(void* to, std::span<const uint8_t> bytes) const;
  Bytes read(const void* from, size_t bytes) const;
};

// What the C library's heap has handed out, in bytes.
size_t heap_in_use();

// How much the heap grows each time `work` is done, or 0 once it stops: caches and pools fill up.
template <class Work>
size_t leak_of(const Work& work) {
  constexpr int kRounds = 12, kRepeats = 2;
  size_t growth = 0;
  for (int round = 0; round < kRounds; ++round) {
    const size_t before = heap_in_use();
    for (int repeat = 0; repeat < kRepeats; ++repeat) work();
    const size_t after = heap_in_use();
    if (after <= before) return 0;
    growth = after - before;
  }
  return growth / kRepeats;
}

}  // namespace oarlock::conformance
