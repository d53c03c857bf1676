// ASan's operator new ends the process when memory runs out, where the real one throws.
#include <cstdlib>
#include <new>

namespace {

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

void* aligned(size_t size, std::align_val_t alignment) {
  void* memory = nullptr;
  return posix_memalign(&memory, static_cast<size_t>(alignment), size) == 0 ? memory : nullptr;
}

}  // namespace

using std::align_val_t;
using std::nothrow_t;

void* operator new(size_t size) { return or_throw(std::malloc(size)); }
void* operator new[](size_t size) { return or_throw(std::malloc(size)); }
void* operator new(size_t size, const nothrow_t&) noexcept { return std::malloc(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return std::malloc(size); }
void* operator new(size_t size, align_val_t unit) { return or_throw(aligned(size, unit)); }
void* operator new[](size_t size, align_val_t unit) { return or_throw(aligned(size, unit)); }

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t, align_val_t) noexcept { std::free(memory); }
