// Where a team's workers come from.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace oarlock::exec {

// Calls `work` on another thread, as one of `team_size`. Throws if no thread can be had.
// ThreadSanitizer cannot see TBB hand it over, so `work` must acquire for itself what it reads.
void start_worker(size_t team_size, void (*work)(void* data, size_t seat), void* data, size_t seat);

// Changes in a forked child, which has none of its parent's threads.
uint32_t fork_generation();

// Null unless this process made it.
template <class State>
State* own_state(State* state) {
  return state && state->generation == fork_generation() ? state : nullptr;
}

// Made on first use, and again in a forked child. The child abandons what it inherits, which counts
// threads that it does not have and may be locked by one. `State` notes its `generation`.
template <class State>
State& of_this_process(std::atomic<State*>& current) {
  State* seen = current.load();
  if (own_state(seen)) return *seen;
  auto fresh = std::make_unique<State>();
  return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

}  // namespace oarlock::exec
