// What a real chip's driver would offer: memory that the host cannot touch, and queues of work.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

namespace sim {

// A device address has a bit set that makes the host crash on it. This sets or clears that bit.
template <class T>
T* flip_side(T* address) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) ^ uintptr_t{1} << 54);
}

// Does work in order, on a thread of its own.
class Queue {
 public:
  Queue();
  ~Queue();  // Finishes the work first.
  void push(std::function<void()> work);
  void wait();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> pending_;  // The first may be under way.
  bool is_closing_ = false;
  std::thread thread_;
};

// Any thread may call it.
class Driver {
 public:
  explicit Driver(int precision_bits) : precision_bits_(precision_bits) {}
  int precision_bits() const { return precision_bits_; }

  // Null if there is not enough.
  static void* allocate(size_t bytes);
  // The memory goes once every queue has done the work that it holds now.
  void deallocate(void* memory);

  Queue* new_queue();
  void free_queue(Queue* queue);

 private:
  int precision_bits_;
  std::mutex mutex_;
  std::set<Queue*> queues_;
};

}  // namespace sim
