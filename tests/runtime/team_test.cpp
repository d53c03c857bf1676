#include "exec/team.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace {

// Whether every task of many jobs ran once, with no thread number in use twice at a time.
bool tasks_run_once(size_t team_size) {
  struct Job {
    std::vector<int> runs;
    std::vector<std::atomic<int>> users;
    std::atomic<bool> clashed{false};
  } job{{}, std::vector<std::atomic<int>>(team_size)};
  oarlock::exec::Team team(team_size, 2);
  for (size_t round = 0; round < 3000; ++round) {
    job.runs.assign(round % 67, 0);
    team.parallel_for(
        job.runs.size(),
        [](void* data, size_t task, size_t thread) {
          Job& shared = *static_cast<Job*>(data);
          if (shared.users.at(thread)++ != 0) shared.clashed = true;
          ++shared.runs.at(task);
          --shared.users[thread];
        },
        &job);
    if (job.clashed || std::ranges::count(job.runs, 1) != std::ssize(job.runs)) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("a team runs each task once") {
  for (const size_t size : {1, 2, 3, 8}) CHECK(tasks_run_once(size));
}

TEST_CASE("teams work side by side") {
  std::atomic<int> right{0};
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers)
      caller = std::jthread([&] { right += tasks_run_once(3) ? 1 : 0; });
  }
  CHECK(right == 4);
}
