// A tensor amid poisoned bytes, which show afterwards whether a kernel wrote outside it.
#pragma once

#include "memory.hpp"
#include "oarlock/sdk/tensor.hpp"

namespace oarlock::conformance {

class Fence {
 public:
  // `tensor` may have any strides. Its elements start as poison too, which is NaN as a float. They
  // are aligned to 64 bytes, or with `misaligned` only to their own size.
  Fence(const Memory& memory, sdk::Tensor tensor, bool misaligned = false);

  void* data() const { return block_.get() + origin_; }
  // Each of the two moves the elements from or to a dense tensor in the same memory.
  void fill_from(const void* dense);
  void copy_to(void* dense) const;
  // Whether any byte has changed: outside the elements, or at all.
  bool is_breached() const;
  bool is_changed() const;

 private:
  // Calls `visit(offset in the image, offset in a dense tensor, bytes)` until all are covered.
  template <class Visit>
  void for_each_run(const Visit& visit) const;
  Bytes read() const { return memory_.read(block_.get(), image_.size()); }

  Memory memory_;
  sdk::Tensor tensor_;
  size_t origin_;
  Bytes image_;  // What the block held before the kernel ran.
  std::shared_ptr<uint8_t> block_;
};

}  // namespace oarlock::conformance
