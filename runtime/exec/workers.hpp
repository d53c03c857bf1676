// Where a team's workers come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace oarlock::exec {

// Starts `work` on another thread, as one of `team_size`. Gives false if no thread can be had.
bool start_worker(size_t team_size, std::function<void()> work);

// Changes in a forked child, which has none of its parent's threads.
uint32_t fork_generation();

}  // namespace oarlock::exec
