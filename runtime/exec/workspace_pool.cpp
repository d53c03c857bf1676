#include "exec/workspace_pool.hpp"

#include <chrono>

namespace oarlock::exec {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);

}  // namespace

size_t WorkspacePool::bytes_held() const {
  const std::lock_guard lock(mutex_);
  return held_;
}

void WorkspacePool::release_idle() {
  const std::lock_guard lock(mutex_);
  for (const auto& workspace : idle_) held_ -= workspace->arena_bytes();
  idle_.clear();
  changed_.notify_all();
}

WorkspacePool::Lease::Lease(WorkspacePool& pool, std::function<void()> poll)
    : pool_(pool), poll_(std::move(poll)) {
  {
    const std::lock_guard lock(pool.mutex_);
    if (!pool.idle_.empty()) {
      workspace_ = std::move(pool.idle_.back());
      pool.idle_.pop_back();
      held_ = workspace_->arena_bytes();
      return;
    }
  }
  workspace_ = std::make_unique<Workspace>(pool.schedule_, pool.chosen_);
}

WorkspacePool::Lease::~Lease() {
  // After a failed run the device may still be at work in the arena.
  base_api.error_free(guard([&] { workspace_->wait_for_stream(); }));
  const std::lock_guard lock(pool_.mutex_);
  std::erase(pool_.queue_, this);
  pool_.held_ = pool_.held_ - held_ + workspace_->arena_bytes();
  pool_.idle_.push_back(std::move(workspace_));
  if (!pool_.queue_.empty()) pool_.changed_.notify_all();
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
  const auto fits = [&] { return !pool_.limit_ || pool_.held_ - held_ + bytes <= *pool_.limit_; };
  for (auto& idle = pool_.idle_; !fits() && !idle.empty(); idle.erase(idle.begin()))
    pool_.held_ -= idle.front()->arena_bytes();
  if (!fits()) return false;
  pool_.held_ += bytes - held_;
  held_ = bytes;
  return true;
}

void WorkspacePool::Lease::wait_for(size_t bytes) {
  check_limit(bytes);
  std::unique_lock lock(pool_.mutex_);
  if (pool_.queue_.empty() && (bytes <= held_ || take(bytes))) return;
  workspace_->arena(false).release();
  workspace_->arena(true).release();
  pool_.held_ -= std::exchange(held_, 0);
  pool_.queue_.push_back(this);
  pool_.changed_.notify_all();
  while (pool_.queue_.front() != this || !take(bytes)) {
    if (pool_.changed_.wait_for(lock, kPollInterval) == std::cv_status::no_timeout) continue;
    lock.unlock();
    poll_();
    lock.lock();
  }
  std::erase(pool_.queue_, this);
  pool_.changed_.notify_all();
}

bool WorkspacePool::Lease::try_to_grow(size_t bytes) {
  if (bytes <= held_) return true;
  const std::lock_guard lock(pool_.mutex_);
  return take(bytes);
}

}  // namespace oarlock::exec
