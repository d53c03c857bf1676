#include "drivers/weight_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace oarlock::cpu::conv {
namespace {

constexpr size_t kLine = 64;
constexpr size_t kHugePage = 2 << 20;
// Only address space: pages that are never written cost nothing.
constexpr size_t kChunk = 32 << 20;
// A tiny model should not pay for a whole huge page.
constexpr size_t kHeapBytes = 768 << 10;

std::shared_ptr<std::byte> map_huge_pages(size_t bytes) {
  const size_t mapped = bytes + kHugePage;
  void* const memory =
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  std::byte* const first =
      static_cast<std::byte*>(memory) + -reinterpret_cast<uintptr_t>(memory) % kHugePage;
  madvise(first, bytes, MADV_HUGEPAGE);  // A hint; small pages work too.
  return {first, [memory, mapped](std::byte*) { munmap(memory, mapped); }};
}

}  // namespace

WeightMemory WeightPool::allocate(int64_t floats) {
  const size_t bytes = (floats * sizeof(float) + kLine - 1) / kLine * kLine;
  total_ += bytes;
  if (total_ <= kHeapBytes) {
    return {static_cast<float*>(operator new(bytes, std::align_val_t{kLine})),
            [](float* memory) { operator delete(memory, std::align_val_t{kLine}); }};
  }
  std::shared_ptr<std::byte> chunk = chunk_.lock();
  if (!chunk || bytes > left_) {
    const size_t size = std::max(bytes, kChunk);
    chunk_ = chunk = map_huge_pages(size);
    next_ = chunk.get();
    left_ = size;
  }
  WeightMemory memory(chunk, reinterpret_cast<float*>(next_));
  next_ += bytes;
  left_ -= bytes;
  return memory;
}

}  // namespace oarlock::cpu::conv
