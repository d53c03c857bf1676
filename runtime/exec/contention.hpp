// Whether other programs compete for the CPUs. Workers then take from them what they gain for us,
// and hold up their own run whenever they are preempted, so they stand down for a while.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

namespace oarlock::exec {

class Contention {
 public:
  using Clock = std::chrono::steady_clock;

  // Of a worker, which never sleeps: the time that it was not on a CPU was taken from it.
  struct Stopwatch {
    Stopwatch();
    Clock::time_point wall;
    std::chrono::nanoseconds on_cpu;
  };

  bool is_high() const { return Clock::now() < high_until_.load(std::memory_order_relaxed); }
  // Starts the stopwatch again.
  void report(Stopwatch& stopwatch);

 private:
  std::atomic<Clock::time_point> high_until_{};
  std::mutex mutex_;
  std::chrono::nanoseconds wall_{};
  std::chrono::nanoseconds on_cpu_{};
  int contended_windows_ = 0;  // In a row.
};

}  // namespace oarlock::exec
