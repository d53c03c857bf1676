#include "driver.hpp"

#include <memory>
#include <new>

namespace sim {
namespace {

constexpr size_t kLargestBlock = size_t{1} << 30;
constexpr std::align_val_t kAlignment{64};

}  // namespace

Queue::Queue() : thread_(&Queue::serve, this) {}

Queue::~Queue() {
  push([this] { is_closing_ = true; });
  thread_.join();
}

void Queue::push(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  pending_.push_back(std::move(work));
  changed_.notify_all();
}

void Queue::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return pending_.empty(); });
}

void Queue::serve() {
  std::unique_lock lock(mutex_);
  while (!is_closing_) {
    changed_.wait(lock, [&] { return !pending_.empty(); });
    const std::function<void()>& work = pending_.front();
    lock.unlock();
    work();
    lock.lock();
    pending_.pop_front();
    changed_.notify_all();
  }
}

void* Driver::allocate(size_t bytes) {
  void* memory = bytes <= kLargestBlock ? operator new(bytes, kAlignment, std::nothrow) : nullptr;
  return memory ? flip_side(memory) : nullptr;
}

void Driver::deallocate(void* memory) {
  const std::shared_ptr<void> block(flip_side(memory),
                                    [](void* owned) { operator delete(owned, kAlignment); });
  const std::lock_guard lock(mutex_);
  for (Queue* queue : queues_) queue->push([block] {});
}

Queue* Driver::new_queue() {
  const std::lock_guard lock(mutex_);
  return *queues_.insert(new Queue).first;
}

void Driver::free_queue(Queue* queue) {
  queue->wait();
  const std::lock_guard lock(mutex_);
  queues_.erase(queue);
  delete queue;
}

}  // namespace sim
