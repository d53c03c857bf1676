// A stack to switch to. swapcontext and Boost.Context take many times longer than the work between
// two shuffles, so x86-64 has a switch of its own.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <new>

namespace oarlock::gpu::emulator {

class Fiber {
 public:
  // Stands for the stack that is in use.
  Fiber() = default;
  Fiber(const Fiber&) = delete;

  // `body` never returns. The stack is never freed.
  void prepare(void (*body)(), size_t number) {
    constexpr size_t kStackBytes = 256 << 10;
    void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, 1, PROT_NONE) != 0) throw std::bad_alloc();
    // Stacks that all start at one offset in a page would share a few sets of the cache.
    start(body, static_cast<char*>(stack), kStackBytes - number * 320 % 4096);
  }

#ifdef __x86_64__
  // Returns when another fiber switches to this one.
#ifdef __clang__
  [[gnu::noinline]]
#else
  [[gnu::noipa]]
#endif
  void switch_to(Fiber& next) {
    // The compiler saves what the ABI makes a callee keep, and callers assume the rest is lost.
    asm volatile(
        "lea 1f(%%rip), %%rax\n"
        "mov %%rsp, (%0)\n mov %%rbp, 8(%0)\n mov %%rax, 16(%0)\n"
        "mov (%1), %%rsp\n mov 8(%1), %%rbp\n jmp *16(%1)\n"
        "1:"
        :
        : "D"(&saved_), "S"(&next.saved_)
        : "rax", "rbx", "r12", "r13", "r14", "r15", "memory");
  }

 private:
  void start(void (*body)(), char* stack, size_t bytes) {
    saved_ = {stack + bytes - sizeof(void*), nullptr, body};  // As if it had been called.
  }

  struct {
    void* stack;
    void* frame;
    void (*code)();
  } saved_ = {};
#else
  void switch_to(Fiber& next) { swapcontext(&saved_, &next.saved_); }

 private:
  void start(void (*body)(), char* stack, size_t bytes) {
    getcontext(&saved_);
    saved_.uc_stack = {.ss_sp = stack, .ss_size = bytes};
    makecontext(&saved_, body, 0);
  }

  ucontext_t saved_;
#endif
};

}  // namespace oarlock::gpu::emulator
