#include "failing_allocations.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <utility>

namespace {

thread_local int64_t until_failure = -1;
thread_local bool failure_lasts = false;
thread_local bool has_failed = false;
std::atomic<int64_t> blocks{0};

bool fails() {
  if (until_failure < 0 || until_failure-- > 0) return false;
  if (failure_lasts) until_failure = 0;
  errno = ENOMEM;
  return has_failed = true;
}

}  // namespace

void fail_allocation_after(int64_t count, bool lasting) {
  until_failure = count;
  failure_lasts = lasting;
}

bool stop_failing_allocations() {
  until_failure = -1;
  return std::exchange(has_failed, false);
}

int64_t live_blocks() { return blocks; }

#pragma GCC visibility push(default)
#ifdef OARLOCK_UNDER_ASAN

// ASan needs malloc for itself.
void* operator new(size_t bytes) {
  void* block = fails() ? nullptr : std::malloc(bytes);
  return block ? block : throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

#else

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's names.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

// Exceptions are spared. libstdc++ has a reserve for them, which thousands of failures in one
// process break into pieces too small to use, and in which a leak would not be counted.
void* __cxa_allocate_exception(size_t bytes) noexcept {
  const int64_t left = std::exchange(until_failure, -1);
  static void* const real = dlsym(RTLD_NEXT, "__cxa_allocate_exception");
  void* block = reinterpret_cast<void* (*)(size_t)>(real)(bytes);
  until_failure = left;
  return block;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

static void* counted(void* block) {
  if (block) ++blocks;
  return block;
}

void* malloc(size_t bytes) noexcept { return fails() ? nullptr : counted(__libc_malloc(bytes)); }

void* calloc(size_t count, size_t bytes) noexcept {
  return fails() ? nullptr : counted(__libc_calloc(count, bytes));
}

void* realloc(void* block, size_t bytes) noexcept {
  if (!block) return malloc(bytes);
  return fails() ? nullptr : __libc_realloc(block, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return fails() ? nullptr : counted(__libc_memalign(alignment, bytes));
}

int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block ? 0 : ENOMEM;
}

void free(void* block) noexcept {
  if (block) --blocks;
  __libc_free(block);
}

void* mmap(void* at, size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  if (fails()) return MAP_FAILED;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call gives an address.
  return reinterpret_cast<void*>(syscall(SYS_mmap, at, bytes, protection, flags, file, offset));
}
}

#endif
#pragma GCC visibility pop
