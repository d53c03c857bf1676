// The work of an emulated stream, which is put off for as long as the rules allow.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "emulator/failure.hpp"

namespace oarlock::gpu::emulator {

using Work = std::function<void()>;

struct Capture {
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Work> work;
  bool is_spoilt = false;
};

struct Queue {
  void add(Work work) { capture ? capture->work.push_back(work) : pending.push_back(work); }
  size_t end() const { return done + pending.size(); }

  // Throws the first failure. Unlike a real device, this one can be used afterwards.
  void run_until(size_t position) {
    std::optional<Failure> first;
    for (; done < position; ++done, pending.pop_front()) {
      try {
        if (!first) pending.front()();
      } catch (const Failure& failure) {
        first = failure;
      }
    }
    if (first) throw Failure(*first);
  }

  int device;
  std::deque<Work> pending;
  size_t done = 0;
  std::optional<Capture> capture;
  std::vector<EmulatedRange> confinement;
};

}  // namespace oarlock::gpu::emulator

struct EmulatedStream {
  std::shared_ptr<oarlock::gpu::emulator::Queue> queue;
};

struct EmulatedEvent {
  int device;
  std::shared_ptr<oarlock::gpu::emulator::Queue> queue;  // Null until it is recorded.
  size_t position = 0;
};

struct EmulatedGraph {
  std::shared_ptr<std::vector<oarlock::gpu::emulator::Work>> work;
};
