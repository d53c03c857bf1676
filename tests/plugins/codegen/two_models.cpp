// Two generated models in one program, on the caller's threads and in one arena.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "double_model.h"
#include "time_model.h"

namespace {

constexpr size_t kThreads = 3;
constexpr size_t kCount = 100'000;

void parallel_for(void* calls, size_t count, void (*task)(void*, size_t, size_t), void* data) {
  ++*static_cast<int*>(calls);
  std::vector<std::jthread> threads;
  for (size_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([=] {
      for (size_t index = thread; index < count; index += kThreads) task(data, index, thread);
    });
  }
}

}  // namespace

int main() {
  int calls = 0;
  DoubleModel first({kThreads, parallel_for, &calls, true});
  TimeModel second({kThreads, parallel_for, &calls, true});
  std::vector<float> x(kCount, 1), y(kCount), z(kCount);
  try {
    first.run(x.data(), y.data());
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
  const size_t bytes = (std::max(first.arena_bytes(), second.arena_bytes()) / 64 + 1) * 64;
  void* arena = std::aligned_alloc(64, bytes);
  first.set_arena(arena, bytes);
  second.set_arena(arena, bytes);
  first.run(x.data(), y.data());
  second.run(y.data(), z.data());
  std::free(arena);
  std::printf("%td are 21, %s\n", std::ranges::count(z, 21), calls > 0 ? "on threads" : "alone");
}
