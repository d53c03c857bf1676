#include "api/fork_delay.hpp"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>

namespace oarlock::api {
namespace {

// A pass in Python may wait for the GIL, which the forking thread has. It holds no lock of ours.
constexpr std::chrono::seconds kLongestDelay{5};

struct Gate {
  int threads_inside = 0;
  int forks_waiting = 0;
  std::mutex mutex;
  std::condition_variable changed;
};

Gate& gate = *new Gate;  // Other threads may still use it at exit.
thread_local int depth = 0;

int own_count() { return depth > 0 ? 1 : 0; }

void before_fork() {
  std::unique_lock lock(gate.mutex);
  ++gate.forks_waiting;
  gate.changed.wait_for(lock, kLongestDelay, [] { return gate.threads_inside == own_count(); });
  lock.release();
}

void in_parent() {
  const std::lock_guard lock(gate.mutex, std::adopt_lock);
  --gate.forks_waiting;
  gate.changed.notify_all();
}

void in_child() { new (&gate) Gate{own_count()}; }

[[gnu::constructor]] void watch_for_forks() { pthread_atfork(before_fork, in_parent, in_child); }

}  // namespace

ForkDelay::ForkDelay() {
  if (depth++ > 0) return;
  std::unique_lock lock(gate.mutex);
  gate.changed.wait(lock, [] { return gate.forks_waiting == 0; });
  ++gate.threads_inside;
}

ForkDelay::~ForkDelay() {
  if (--depth > 0) return;
  const std::lock_guard lock(gate.mutex);
  --gate.threads_inside;
  gate.changed.notify_all();
}

}  // namespace oarlock::api
