// Lets a device repeat a plan's kernels from recorded graphs, which costs one launch for each.
#pragma once

#include <functional>

#include "exec/backend.hpp"

namespace oarlock::exec {

struct Plan;

class Replay {
 public:
  Replay(const Plan& plan, const Backend& device);
  Replay(const Replay&) = delete;
  ~Replay() { forget(); }

  // Does all the plan's steps. `run_steps` queues those from one index up to another.
  void run(void* stream, const void* arena, const std::function<void(size_t, size_t)>& run_steps);

 private:
  // Consecutive kernels whose addresses are the same in every run.
  struct Stretch {
    size_t first;
    size_t end;
    void* graph = nullptr;
  };

  void forget();

  const Backend& device_;
  const size_t step_count_;
  std::vector<Stretch> stretches_;
  std::optional<const void*> arena_;  // Of the run before.
};

}  // namespace oarlock::exec
