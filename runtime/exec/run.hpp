// One run of a schedule.
#pragma once

#include <chrono>
#include <functional>

#include "exec/workspace_pool.hpp"

namespace oarlock::exec {

struct StepTiming {
  const PlannedStep& planned;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
  int depth;
};

// Called on the run's own thread. What they throw ends the run and comes out of it.
struct RunHooks {
  std::function<bool()> cancelled;
  std::function<void(const StepTiming&)> profile;
};

struct Threads {
  size_t count;
  size_t cpu_count;
};

// The outputs own their memory.
std::vector<Variable> run_schedule(const Schedule& schedule, const Backend& chosen,
                                   WorkspacePool& workspaces, Threads threads,
                                   std::span<const Variable> inputs, const RunHooks& hooks);

}  // namespace oarlock::exec
