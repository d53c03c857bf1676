#include "api/eager/storage.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "exec/workers.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::api {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kSmallestKeptBlock = size_t{32} << 10;
constexpr size_t kMaxKeptBytes = size_t{256} << 20;
constexpr size_t kMaxKeptBlocks = 256;

// The C library hands large blocks back to the system, and each step of a training loop would fault
// their pages in again. So the latest are kept.
class KeptBlocks {
 public:
  static KeptBlocks& instance() {
    static std::atomic<KeptBlocks*> current;
    return exec::of_this_process(current);
  }

  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    void* memory = found->memory;
    blocks_.erase(found);
    total_ -= bytes;
    return memory;
  }

  void keep(void* memory, size_t bytes) {
    const std::lock_guard lock(mutex_);
    blocks_.push_front({memory, bytes});
    total_ += bytes;
    for (; total_ > kMaxKeptBytes || blocks_.size() > kMaxKeptBlocks; blocks_.pop_back()) {
      total_ -= blocks_.back().bytes;
      std::free(blocks_.back().memory);
    }
  }

  const uint32_t generation = exec::fork_generation();

 private:
  struct Block {
    void* memory;
    size_t bytes;
  };

  std::mutex mutex_;
  std::deque<Block> blocks_;  // The latest comes first.
  size_t total_ = 0;
};

bool is_kept(size_t bytes) { return bytes >= kSmallestKeptBlock && bytes <= kMaxKeptBytes; }

// Eight sizes to each doubling, so that tensors of nearly one size share blocks.
size_t rounded_up(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

}  // namespace

Storage::Pointer Storage::allocate(size_t bytes, Device device) {
  size_t block_bytes = sizeof(Storage) + kAlignment + bytes;
  void* memory = nullptr;
  if (is_kept(block_bytes)) {
    block_bytes = rounded_up(block_bytes);
    memory = KeptBlocks::instance().take(block_bytes);
  }
  if (!memory) memory = std::malloc(block_bytes);
  if (!memory) throw Error(ErrorCode::kOutOfMemory, cat("out of memory for ", bytes, " bytes"));
  auto* storage = new (memory) Storage(block_bytes);
  storage->device = device;
  return {storage, false};
}

Storage::Pointer Storage::borrow(std::shared_ptr<const void> owner, Device device) {
  Pointer storage = allocate(0, device);
  storage->is_borrowed_ = true;
  storage->owner_ = std::move(owner);
  return storage;
}

char* Storage::bytes() {
  char* end = reinterpret_cast<char*>(this + 1);
  return end + (kAlignment - reinterpret_cast<uintptr_t>(end) % kAlignment) % kAlignment;
}

void Storage::destroy() {
  const size_t block_bytes = block_bytes_;
  this->~Storage();
  try {
    is_kept(block_bytes) ? KeptBlocks::instance().keep(this, block_bytes) : std::free(this);
  } catch (const std::bad_alloc&) {
    std::free(this);
  }
}

}  // namespace oarlock::api
