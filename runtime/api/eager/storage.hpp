// The memory behind tensors.
#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <memory>

#include "oarlock/tensor.hpp"

namespace oarlock::api {

class Storage {
 public:
  using Pointer = boost::intrusive_ptr<Storage>;

  // One block of host memory holds both this object and its bytes, which are uninitialised.
  static Pointer allocate(size_t bytes, Device device = {});
  static Pointer borrow(std::shared_ptr<const void> owner, Device device);

  // Of an allocated one. Aligned for kernels.
  char* bytes();
  // Whether nothing but one tensor can reach the memory.
  bool is_exclusive() const { return references_ == 1 && (!is_borrowed_ || variable); }

  Device device;
  std::atomic<uint32_t> version = 0;  // Counts the changes in place.
  bool is_read_only = false;
  oar_variable* variable = nullptr;  // If a run made it. The owner keeps it.

 private:
  explicit Storage(size_t block_bytes) : block_bytes_(block_bytes) {}
  void destroy();

  friend void intrusive_ptr_add_ref(Storage* storage) {
    storage->references_.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(Storage* storage) {
    if (storage->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) storage->destroy();
  }

  std::atomic<size_t> references_ = 1;
  size_t block_bytes_;
  bool is_borrowed_ = false;
  std::shared_ptr<const void> owner_;
};

}  // namespace oarlock::api
