#include "ir/load_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ir/variable.hpp"

namespace oarlock::ir {
namespace {

constexpr size_t kSmallest = 32 << 10;
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kReservation = 64 << 20;

thread_local LoadMemory* current = nullptr;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

LoadMemory::LoadMemory() : outer_(std::exchange(current, this)) {}

LoadMemory::~LoadMemory() {
  current = outer_;
  unmap_rest();
}

void LoadMemory::unmap_rest() {
  if (next_ != end_) munmap(next_, end_ - next_);
  next_ = end_;
}

// A tensor has whole pages, and their size is written before it.
void* LoadMemory::allocate(size_t bytes) {
  if (!current || bytes < kSmallest) return nullptr;
  const size_t size = round_up(bytes + kAlignment, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  if (size > static_cast<size_t>(current->end_ - current->next_)) {
    current->unmap_rest();
    const size_t reserved = std::max(size + kHugePage, kReservation);
    void* mapped =
        mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    madvise(mapped, reserved, MADV_HUGEPAGE);
    const auto address = reinterpret_cast<uintptr_t>(mapped);
    const size_t skipped = round_up(address, kHugePage) - address;
    if (skipped > 0) munmap(mapped, skipped);
    current->next_ = static_cast<char*>(mapped) + skipped;
    current->end_ = static_cast<char*>(mapped) + reserved;
  }
  char* pages = std::exchange(current->next_, current->next_ + size);
  std::memcpy(pages, &size, sizeof size);
  return pages + kAlignment;
}

void LoadMemory::release(void* memory) {
  char* pages = static_cast<char*>(memory) - kAlignment;
  size_t size = 0;
  std::memcpy(&size, pages, sizeof size);
  munmap(pages, size);
}

}  // namespace oarlock::ir
