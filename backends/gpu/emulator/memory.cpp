#include "emulator/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "emulator/failure.hpp"

// Null unless the process runs under AddressSanitizer.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const void*, size_t);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(const void*, size_t);
}

namespace oarlock::gpu::emulator {
namespace {

constexpr size_t kRegionBytes = size_t{16} << 30;
const size_t kPageBytes = sysconf(_SC_PAGESIZE);

// Each wait changes the protection of every page in use, so they had better be few.
constexpr size_t kHugePageBytes = 2 << 20;
size_t in_huge_pages(size_t bytes) { return (bytes + kHugePageBytes - 1) & -kHugePageBytes; }

// With the unused page that follows each allocation.
size_t footprint(size_t bytes) { return (bytes + 2 * kPageBytes - 1) / kPageBytes * kPageBytes; }

void poison(const void* start, size_t bytes) {
  if (has_address_sanitizer()) __asan_poison_memory_region(start, bytes);
}
void unpoison(const void* start, size_t bytes) {
  if (has_address_sanitizer()) __asan_unpoison_memory_region(start, bytes);
}

// The allocation that holds all of the bytes, or null.
const auto* holder_of(const auto& allocations, const void* start, size_t bytes) {
  const auto* first = static_cast<const char*>(start);
  const auto after = allocations.upper_bound(first);
  const auto* found = after == allocations.begin() ? nullptr : &*std::prev(after);
  return found && first + bytes <= found->first + found->second ? found : nullptr;
}

}  // namespace

bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }

Memory::Memory() {
  void* mapped = mmap(nullptr, kRegionBytes + kHugePageBytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  expect(mapped != MAP_FAILED, "no address space for the device", emulatedErrorMemoryAllocation);
  region_ = reinterpret_cast<char*>(in_huge_pages(reinterpret_cast<uintptr_t>(mapped)));
  madvise(region_, kRegionBytes, MADV_HUGEPAGE);
  poison(region_, kPageBytes);
}

void* Memory::allocate(size_t bytes) {
  expect(bytes > 0, "an allocation is empty");
  expect(bytes <= available(), "out of memory", emulatedErrorMemoryAllocation);
  const char* gap = region_ + kPageBytes;
  for (const auto& [start, size] : on_device_) {
    if (gap + footprint(bytes) <= start) break;
    gap = start + footprint(size);
  }
  char* memory = const_cast<char*>(gap);
  expect(memory + footprint(bytes) <= region_ + kRegionBytes, "out of memory",
         emulatedErrorMemoryAllocation);
  on_device_.emplace(memory, bytes);
  used_ += bytes;
  const Access access(*this);
  unpoison(memory, footprint(bytes));
  std::memset(memory, 0xff, footprint(bytes));
  poison(memory + bytes, footprint(bytes) - bytes);
  return memory;
}

void Memory::free(void* memory) {
  const auto allocation = on_device_.extract(static_cast<char*>(memory));
  expect(!allocation.empty(), "the address is not that of an allocation");
  used_ -= allocation.mapped();
  poison(memory, allocation.mapped());
}

void* Memory::allocate_pinned(size_t bytes) {
  void* memory = std::malloc(bytes);
  expect(memory, "out of pinned memory", emulatedErrorMemoryAllocation);
  pinned_.emplace(static_cast<char*>(memory), bytes);
  return memory;
}

void Memory::free_pinned(void* memory) {
  expect(pinned_.erase(static_cast<char*>(memory)) == 1,
         "the address is not that of pinned memory");
  std::free(memory);
}

bool Memory::is_on_device(const void* start, size_t bytes) const {
  return holder_of(on_device_, start, bytes);
}

bool Memory::is_pinned(const void* start, size_t bytes) const {
  return holder_of(pinned_, start, bytes);
}

bool Memory::is_pageable_address(uintptr_t word) const {
  // Two small integers can look like a low address, or like one of the sanitizer's vast mappings.
  constexpr uintptr_t kLowestHeap = uintptr_t{0x55} << 40;
  if (word < kLowestHeap || has_address_sanitizer()) return false;
  const auto* address = reinterpret_cast<const char*>(word);
  if ((address >= region_ && address < region_ + kRegionBytes) || is_pinned(address, 0)) {
    return false;
  }
  unsigned char is_resident = 0;
  return mincore(reinterpret_cast<void*>(word / kPageBytes * kPageBytes), 1, &is_resident) == 0 &&
         (is_resident & 1);
}

void Memory::protect(int protection) const {
  if (on_device_.empty()) return;
  const auto& [start, bytes] = *on_device_.rbegin();
  mprotect(region_, in_huge_pages(start + footprint(bytes) - region_), protection);
}

Memory::Access::Access(const Memory& memory) : memory_(memory) {
  memory_.protect(PROT_READ | PROT_WRITE);
}

Memory::Access::~Access() { memory_.protect(PROT_NONE); }

void Memory::confine_to(std::span<const EmulatedRange> ranges) const {
  for (const EmulatedRange& range : ranges) {
    if (auto* holder = holder_of(on_device_, range.begin, 1)) poison(holder->first, holder->second);
  }
  for (const EmulatedRange& range : ranges) {
    const auto* holder = holder_of(on_device_, range.begin, 1);
    if (!holder) continue;
    const char* end = holder->first + holder->second;
    for (const EmulatedRange& other : ranges) {
      if (!range.end && other.begin > range.begin) end = std::min(end, other.begin);
    }
    unpoison(range.begin, (range.end ? std::min(range.end, end) : end) - range.begin);
  }
}

void Memory::lift_confinement(std::span<const EmulatedRange> ranges) const {
  for (const EmulatedRange& range : ranges) {
    if (auto* holder = holder_of(on_device_, range.begin, 1)) {
      unpoison(holder->first, holder->second);
    }
  }
}

}  // namespace oarlock::gpu::emulator
