// Memory for the weights of a model while it is read and optimised. On huge pages they cost a tenth
// of the page faults that the heap would take, and each tensor still goes back by itself.
#pragma once

#include <cstddef>

namespace oarlock::ir {

// While one lives, it serves the large tensors that its thread makes.
class LoadMemory {
 public:
  LoadMemory();
  LoadMemory(const LoadMemory&) = delete;
  ~LoadMemory();

  // Aligned to 64 bytes. Null if the heap is to serve them.
  static void* allocate(size_t bytes);
  static void release(void* memory);

 private:
  void unmap_rest();

  LoadMemory* outer_;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

}  // namespace oarlock::ir
