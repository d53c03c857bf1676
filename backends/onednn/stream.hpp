// Runs oneDNN's TBB tasks on the threads of the host's parallel-for.
#pragma once

#include <tbb/task_arena.h>

#include <dnnl.hpp>
#include <functional>
#include <optional>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::onednn {

const dnnl::engine& engine();

// Every place in it is kept for threads that enter by themselves, so TBB sends no worker. oneDNN
// fits a primitive to the size of the arena in which it is made.
inline tbb::task_arena arena_for(size_t thread_count) {
  return tbb::task_arena(static_cast<int>(thread_count), static_cast<unsigned>(thread_count));
}

class Stream {
 public:
  // Waits for `work`, whose tasks the run's other threads share.
  void run(const sdk::Call& call, const std::function<void(dnnl::stream&)>& work);

 private:
  dnnl::stream stream_{engine()};
  std::optional<tbb::task_arena> arena_;
};

}  // namespace oarlock::onednn
