// The threads of one run. An operator often lasts 10 µs, less than waking a thread takes, so
// workers spin between operators and go back to their pool only after a pause.
#pragma once

#include <cstddef>
#include <memory>

#include "oarlock/backend.h"

namespace oarlock::exec {

class Team {
 public:
  // `cpu_count` is how many threads of all teams together can run at once.
  Team(size_t size, size_t cpu_count);
  Team(const Team&) = delete;
  ~Team();

  size_t size() const { return size_; }
  // The caller is thread 0, and does every task that no worker comes for.
  void parallel_for(size_t count, oar_task_fn task, void* data);

 private:
  struct Crew;
  struct Process;
  static Process& process();

  size_t size_;
  Process& process_;
  std::shared_ptr<Crew> crew_;
};

}  // namespace oarlock::exec
