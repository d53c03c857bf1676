#include "memory.hpp"

#include <malloc.h>

#include <algorithm>
#include <new>

#include "oarlock/sdk/error.hpp"

// Under AddressSanitizer, whose allocator replaces the C library's.
extern "C" [[gnu::weak, gnu::visibility("default")]] size_t
__sanitizer_get_current_allocated_bytes();

namespace oarlock::conformance {

std::shared_ptr<uint8_t> Memory::allocate(size_t bytes) const {
  if (!device) {
    static constexpr std::align_val_t kAlignment{64};
    return {static_cast<uint8_t*>(operator new(bytes, kAlignment)),
            [](uint8_t* memory) { operator delete(memory, kAlignment); }};
  }
  void* memory = nullptr;
  sdk::check(device->allocate(state, bytes, &memory));
  sdk::require(memory, "allocate gave neither memory nor an error");
  return {static_cast<uint8_t*>(memory),
          [owner = *this](uint8_t* owned) { owner.device->deallocate(owner.state, owned); }};
}

void Memory::copy(void* to, const void* from, size_t bytes, int32_t direction) const {
  if (device) return sdk::check(device->copy(state, stream, to, from, bytes, direction));
  std::copy_n(static_cast<const uint8_t*>(from), bytes, static_cast<uint8_t*>(to));
}

void Memory::write(void* to, std::span<const uint8_t> bytes) const {
  if (!bytes.empty()) copy(to, bytes.data(), bytes.size(), OAR_COPY_TO_DEVICE);
}

Bytes Memory::read(const void* from, size_t bytes) const {
  Bytes contents(bytes);
  if (bytes > 0) copy(contents.data(), from, bytes, OAR_COPY_TO_HOST);
  return contents;
}

size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace oarlock::conformance
