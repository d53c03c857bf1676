// Memory for packed weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace oarlock::cpu::conv {

using WeightMemory = std::shared_ptr<float>;

// Lays a session's weights end to end on huge pages. Every run streams them all, and small pages
// would cost it a TLB miss and a restart of the prefetcher every 4 KiB.
class WeightPool {
 public:
  // Uninitialised, and aligned to a cache line. It may outlive the pool.
  WeightMemory allocate(int64_t floats);

 private:
  std::weak_ptr<std::byte> chunk_;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
  size_t total_ = 0;
};

}  // namespace oarlock::cpu::conv
