#include "exec/contention.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace oarlock::exec {
namespace {

using namespace std::chrono_literals;

// Several of the scheduler's time slices.
constexpr auto kWindow = 24ms;
// Beside one busy rival a worker gets half of a CPU.
constexpr int kLeastPercentOnCpu = 70;
// It doubles while the contention lasts, so that probing costs little.
constexpr auto kFirstPause = 20ms;
constexpr int kMostDoublings = 5;

}  // namespace

Contention::Stopwatch::Stopwatch() : wall(Clock::now()) {
  timespec spent{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
  on_cpu = std::chrono::seconds(spent.tv_sec) + std::chrono::nanoseconds(spent.tv_nsec);
}

void Contention::report(Stopwatch& stopwatch) {
  const Stopwatch start = std::exchange(stopwatch, Stopwatch());
  const std::lock_guard lock(mutex_);
  wall_ += stopwatch.wall - start.wall;
  on_cpu_ += stopwatch.on_cpu - start.on_cpu;
  if (wall_ < kWindow) return;
  if (on_cpu_ * 100 >= wall_ * kLeastPercentOnCpu) {
    contended_windows_ = 0;
  } else {
    high_until_ = stopwatch.wall + kFirstPause * (1 << contended_windows_);
    contended_windows_ = std::min(contended_windows_ + 1, kMostDoublings);
  }
  wall_ = on_cpu_ = {};
}

}  // namespace oarlock::exec
