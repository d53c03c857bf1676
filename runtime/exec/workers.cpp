#include "exec/workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <thread>

namespace oarlock::exec {
namespace {

std::atomic<uint32_t> forks{0};

// From load time, because the application may have started TBB before it forks.
[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

}  // namespace

uint32_t fork_generation() { return forks.load(std::memory_order_relaxed); }

void start_worker(size_t team_size, void (*work)(void*, size_t), void* data, size_t seat) {
  // TBB's pool is shared with the application. But it does not survive a fork, has no more workers
  // than CPUs, and takes 2 ms to start, which a process that runs a model once is spared.
  static std::atomic<size_t> started{0};
  static std::atomic<bool> is_tbb_taken{false};  // For good once bad_alloc has left it half made.
  if (++started >= team_size && fork_generation() == 0 && !is_tbb_taken.exchange(true)) {
    using Control = tbb::global_control;
    const bool fits = team_size <= Control::active_value(Control::max_allowed_parallelism);
    static tbb::task_arena& arena = *new tbb::task_arena;
    try {
      if (fits) arena.enqueue([=] { work(data, seat); });
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): queued, without a thread
    }
    is_tbb_taken = false;
    if (fits) return;
  }
  std::thread(work, data, seat).detach();
}

}  // namespace oarlock::exec
