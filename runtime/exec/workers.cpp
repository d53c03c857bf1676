#include "exec/workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <atomic>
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
  // TBB's pool is shared with the application. But its state does not survive a fork, and it has
  // no more workers than CPUs; a plain thread serves then.
  // TBB also takes 2 ms to start, which a process that runs a model once is spared.
  static std::atomic<size_t> started{0};
  if (++started >= team_size && fork_generation() == 0 &&
      team_size <=
          tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism)) {
    static tbb::task_arena& arena = *new tbb::task_arena;
    try {
      arena.enqueue([=] { work(data, seat); });
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): queued, without a thread
    }
  } else {
    std::thread(work, data, seat).detach();
  }
}

}  // namespace oarlock::exec
