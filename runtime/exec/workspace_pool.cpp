#include "exec/workspace_pool.hpp"

#include <chrono>

namespace oarlock::exec {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);

}  // namespace

size_t WorkspacePool::bytes_held() {
  const std::lock_guard lock(ledger().mutex);
  return ledger().held;
}

void WorkspacePool::release_idle() {
  Ledger& own = ledger();
  const std::lock_guard lock(own.mutex);
  for (const auto& workspace : own.idle) own.held -= workspace->arena_bytes();
  own.idle.clear();
  if (chosen_.def().release_memory) chosen_.def().release_memory(chosen_.state());
  own.changed.notify_all();
}

WorkspacePool::Lease::Lease(WorkspacePool& pool, std::function<void()> poll)
    : pool_(pool), ledger_(pool.ledger()), poll_(std::move(poll)) {
  {
    const std::lock_guard lock(ledger_.mutex);
    if (!ledger_.idle.empty()) {
      workspace_ = std::move(ledger_.idle.back());
      ledger_.idle.pop_back();
      held_ = workspace_->arena_bytes();
      return;
    }
  }
  workspace_ = std::make_unique<Workspace>(pool.schedule_, pool.chosen_);
}

WorkspacePool::Lease::~Lease() {
  // After a failed run the device may still be at work in the arena.
  base_api.error_free(guard([&] { workspace_->wait_for_stream(); }));
  const std::lock_guard lock(ledger_.mutex);
  std::erase(ledger_.queue, this);
  ledger_.held -= held_;
  base_api.error_free(guard([&] {  // Without memory to list it, the workspace is freed.
    ledger_.held += ledger_.idle.emplace_back(std::move(workspace_))->arena_bytes();
  }));
  if (!ledger_.queue.empty()) ledger_.changed.notify_all();
}

void WorkspacePool::Lease::check_limit(size_t bytes) const {
  if (pool_.limit_ && bytes > *pool_.limit_) {
    raise(OAR_ERROR_MEMORY,
          cat("the run needs ", bytes, " bytes of working memory, more than the memory_limit of ",
              *pool_.limit_));
  }
}

// With the lock held.
bool WorkspacePool::Lease::take(size_t bytes) {
  const auto fits = [&] { return !pool_.limit_ || ledger_.held - held_ + bytes <= *pool_.limit_; };
  for (auto& idle = ledger_.idle; !fits() && !idle.empty(); idle.erase(idle.begin()))
    ledger_.held -= idle.front()->arena_bytes();
  if (!fits()) return false;
  ledger_.held += bytes - held_;
  held_ = bytes;
  return true;
}

void WorkspacePool::Lease::wait_for(size_t bytes) {
  check_limit(bytes);
  std::unique_lock lock(ledger_.mutex);
  if (ledger_.queue.empty() && (bytes <= held_ || take(bytes))) return;
  workspace_->arena(false).release();
  workspace_->arena(true).release();
  ledger_.held -= std::exchange(held_, 0);
  ledger_.queue.push_back(this);
  ledger_.changed.notify_all();
  while (ledger_.queue.front() != this || !take(bytes)) {
    if (ledger_.changed.wait_for(lock, kPollInterval) == std::cv_status::no_timeout) continue;
    lock.unlock();
    poll_();
    lock.lock();
  }
  std::erase(ledger_.queue, this);
  ledger_.changed.notify_all();
}

bool WorkspacePool::Lease::try_to_grow(size_t bytes) {
  if (bytes <= held_) return true;
  const std::lock_guard lock(ledger_.mutex);
  return take(bytes);
}

}  // namespace oarlock::exec
