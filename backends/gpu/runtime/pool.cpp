#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "oarlock/sdk/error.hpp"

namespace oarlock::gpu {
namespace {

constexpr size_t kSmallestBlock = 512;
// Beyond this, kept blocks go back to the device before the pool takes more.
constexpr size_t kMaxKeptBytes = size_t{256} << 20;
// One wait for the whole device is spread over this many shared blocks.
constexpr size_t kSharedBlocksPerWait = 32;
constexpr Backlog::Ticket kUntilSettled = std::numeric_limits<Backlog::Ticket>::max();

// Null if the device is out of memory.
void* try_to_allocate(size_t bytes) {
  void* memory = nullptr;
  const Status status = GPU_API(Malloc)(&memory, bytes);
  if (status == GPU_API(ErrorMemoryAllocation)) {
    static_cast<void>(GPU_API(GetLastError)());
    return nullptr;
  }
  check_call(status, "Malloc");
  return memory;
}

}  // namespace

size_t Pool::size_class(size_t bytes) {
  const size_t step = std::max(std::bit_floor(bytes) / 8, kSmallestBlock);
  // The outer maximum undoes an overflow.
  return std::max(bytes, (std::max<size_t>(bytes, 1) + step - 1) / step * step);
}

void* Pool::allocate(size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* memory = take_kept(bytes);
  if (!memory && shared_blocks_ >= kSharedBlocksPerWait) {
    settle();
    memory = take_kept(bytes);
  }
  if (!memory) {
    const DeviceScope scope(device_index_);
    if (kept_bytes_ > kMaxKeptBytes) free_kept();
    memory = try_to_allocate(bytes);
    if (!memory) {
      free_kept();
      memory = try_to_allocate(bytes);
    }
    if (!memory) {
      size_t available = 0, total = 0;
      GPU_CALL(MemGetInfo, &available, &total);
      sdk::raise(OAR_ERROR_MEMORY,
                 cat("out of memory on ", vendor::kName, ":", device_index_, ": ", bytes,
                     " bytes are needed, and ", available, " of ", total, " are free"));
    }
  }
  in_use_.emplace(memory, bytes);
  return memory;
}

void Pool::deallocate(void* memory) { keep(memory, backlog_.latest()); }

void Pool::deallocate_shared(void* memory) { keep(memory, kUntilSettled); }

void Pool::release() {
  const std::lock_guard lock(mutex_);
  free_kept();
}

void Pool::keep(void* memory, Backlog::Ticket last_use) {
  const std::lock_guard lock(mutex_);
  const size_t bytes = in_use_.at(memory);
  in_use_.erase(memory);
  kept_.emplace(bytes, Block{memory, last_use});
  kept_bytes_ += bytes;
  shared_blocks_ += last_use == kUntilSettled;
}

void* Pool::take_kept(size_t bytes) {
  const Backlog::Ticket finished = backlog_.finished();
  for (auto [block, end] = kept_.equal_range(bytes); block != end; ++block) {
    if (block->second.last_use > finished) continue;
    kept_bytes_ -= bytes;
    return kept_.extract(block).mapped().memory;
  }
  return nullptr;
}

void Pool::settle() {
  const DeviceScope scope(device_index_);
  backlog_.drain();
  for (auto& [bytes, block] : kept_) block.last_use = 0;
  shared_blocks_ = 0;
}

void Pool::free_kept() {
  if (kept_.empty()) return;
  const DeviceScope scope(device_index_);
  const auto no_captures = backlog_.drain();  // Freeing may wait for the device too.
  for (const auto& [bytes, block] : kept_) {
    warn_on_failure(GPU_API(Free)(block.memory), "freeing memory");
  }
  kept_.clear();
  kept_bytes_ = shared_blocks_ = 0;
}

}  // namespace oarlock::gpu
