// Lends workspaces to concurrent runs, and keeps their memory together under a session's limit.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "exec/workers.hpp"
#include "exec/workspace.hpp"

namespace oarlock::exec {

class WorkspacePool {
 public:
  class Lease;

  WorkspacePool(const Schedule& schedule, const Backend& chosen, std::optional<size_t> limit)
      : schedule_(schedule), chosen_(chosen), limit_(limit) {}

  ~WorkspacePool() { delete own_state(ledger_.load()); }

  bool has_limit() const { return limit_.has_value(); }
  size_t bytes_held();
  void release_idle();

 private:
  struct Ledger {
    const uint32_t generation = fork_generation();
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::unique_ptr<Workspace>> idle;
    size_t held = 0;  // By idle workspaces and by leases.
    // Runs that wait are served in order, so that small ones cannot starve a large one.
    std::vector<const Lease*> queue;
  };
  Ledger& ledger() { return of_this_process(ledger_); }

  const Schedule& schedule_;
  const Backend& chosen_;
  const std::optional<size_t> limit_;
  std::atomic<Ledger*> ledger_{nullptr};
};

class WorkspacePool::Lease {
 public:
  // `poll` is called while the run waits, and may throw.
  Lease(WorkspacePool& pool, std::function<void()> poll);
  Lease(const Lease&) = delete;
  ~Lease();

  Workspace& workspace() const { return *workspace_; }
  // Before a run's first step: waits until it may hold these bytes. Fails if they exceed the limit.
  void wait_for(size_t bytes);
  void wait_for_whole_limit() { wait_for(*pool_.limit_); }
  // Later it cannot wait, as two runs could each hold what the other waits for.
  bool try_to_grow(size_t bytes);
  void check_limit(size_t bytes) const;

 private:
  bool take(size_t bytes);

  WorkspacePool& pool_;
  Ledger& ledger_;
  std::function<void()> poll_;
  std::unique_ptr<Workspace> workspace_;
  size_t held_ = 0;
};

}  // namespace oarlock::exec
