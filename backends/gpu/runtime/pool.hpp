// The device's memory. The vendor's allocator is slow and waits for the device, so freed blocks are
// kept, and handed out again once the work that might use them is done.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "runtime/backlog.hpp"

namespace oarlock::gpu {

class Pool {
 public:
  Pool(int device_index, Backlog& backlog) : device_index_(device_index), backlog_(backlog) {}

  // Rounds up by at most an eighth, so that tensors of similar sizes share blocks.
  static size_t size_class(size_t bytes);

  void* allocate(size_t bytes);
  void deallocate(void* memory);
  // For memory that the streams of another library may be using.
  void deallocate_shared(void* memory);
  // Gives every kept block back to the device.
  void release();

 private:
  struct Block {
    void* memory;
    Backlog::Ticket last_use;
  };

  void keep(void* memory, Backlog::Ticket last_use);
  void* take_kept(size_t bytes);
  // Waits for the device, after which every kept block can be used.
  void settle();
  void free_kept();

  int device_index_;
  Backlog& backlog_;
  std::mutex mutex_;
  std::unordered_map<void*, size_t> in_use_;
  std::multimap<size_t, Block> kept_;
  size_t kept_bytes_ = 0;
  size_t shared_blocks_ = 0;
};

}  // namespace oarlock::gpu
