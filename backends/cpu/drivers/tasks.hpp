// Shares out work whose items are independent, so that the cuts cannot change a result.
#pragma once

#include <algorithm>
#include <cstdint>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Rounds a count of floats up to whole cache lines.
constexpr int64_t whole_lines(int64_t floats) { return ceil_div(floats, 16) * 16; }

// Costs count the floats that a copy would move in the same time.
inline constexpr int64_t kExpCost = 4;
inline constexpr int64_t kScalarCost = 16;
inline constexpr int64_t kMultiplyAddsPerCost = 8;

inline int64_t task_count(size_t thread_count, int64_t cost) {
  // About the time that it takes to hand a task to another thread.
  constexpr int64_t kLeastCost = 8192;
  constexpr int64_t kTasksPerThread = 4;
  const auto threads = static_cast<int64_t>(thread_count);
  if (threads == 1 || cost < 2 * kLeastCost) return 1;
  const int64_t tasks = std::min(cost / kLeastCost, threads * kTasksPerThread);
  return tasks > threads ? tasks - tasks % threads : tasks;
}

// Calls `body(begin, end, thread)` on ranges that cover [0, count).
template <class Body>
void for_ranges(const sdk::Call& call, int64_t count, int64_t item_cost, const Body& body) {
  const int64_t tasks = std::min(count, task_count(call.thread_count(), count * item_cost));
  if (tasks == 1) {
    body(int64_t{0}, count, size_t{0});
  } else if (tasks > 1) {
    call.parallel_for(tasks, [&](size_t task, size_t thread) {
      const auto index = static_cast<int64_t>(task);
      body(count * index / tasks, count * (index + 1) / tasks, thread);
    });
  }
}

// Cuts [begin, end) at the multiples of `period` and calls `body(quotient, remainder, count)`.
template <class Body>
void for_runs(int64_t begin, int64_t end, int64_t period, const Body& body) {
  int64_t quotient = begin == 0 ? 0 : begin / period;
  for (int64_t remainder = begin - quotient * period; begin < end; ++quotient, remainder = 0) {
    const int64_t count = std::min(end - begin, period - remainder);
    body(quotient, remainder, count);
    begin += count;
  }
}

}  // namespace oarlock::cpu
