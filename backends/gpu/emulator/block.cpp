#include "emulator/block.hpp"

#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "emulator/fiber.hpp"
#include "runtime/launch.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace oarlock::gpu::emulator {

Position position;

namespace {

// Kernels are compiled to flush denormals.
struct FlushDenormals {
#ifdef __x86_64__
  FlushDenormals() { _mm_setcsr(before | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(before); }
  unsigned before = _mm_getcsr();
#endif
};

void work();

// A stack on which threads run, one after another.
struct Worker {
  Fiber fiber;
  int thread = 0;
};

struct Warp {
  std::vector<Worker*> waiting;
  // A lane may give its next word before a slower one has read the last, so they alternate.
  uint32_t words[2][kMaxWarpSize];
  int side = 0;
};

class Scheduler {
 public:
  bool run(const Launch& launch, const void* parameters) {
    // Its exact size lets AddressSanitizer see an access beyond it.
    const std::unique_ptr<void, decltype(&std::free)> shared(
        new_shared_memory(launch.entry->shared_bytes), std::free);
    launch_ = &launch;
    parameters_ = parameters;
    shared_ = shared.get();
    blocks_ = int64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
    std::memcpy(position.grid, launch.grid, sizeof launch.grid);
    position.warp_size = launch.warp_size;
    warp_shift_ = __builtin_ctz(launch.warp_size);
    start_block(0);
    switch_to(pick());
    return ended_threads_ == launch.threads;
  }

  [[noreturn]] void run_threads_for_ever() {
    while (true) {
      launch_->entry->run_threads(parameters_, shared_);
      idle_.push_back(current_);
      switch_to(pick());
    }
  }

  bool start_next_thread() {
    if (++ended_threads_ == launch_->threads) {
      if (block_ + 1 == blocks_) return false;
      start_block(block_ + 1);
    }
    if (!ready_.empty() || started_threads_ == launch_->threads) return false;
    position.thread = current_->thread = next_thread();
    return true;
  }

  void wait_for_block() { wait_among(at_barrier_, launch_->threads); }

  uint32_t exchange(uint32_t word, int lane) {
    const int last_lane = launch_->warp_size - 1;
    Warp& warp = warps_[position.thread >> warp_shift_];
    uint32_t* words = warp.words[warp.side];
    words[position.thread & last_lane] = word;
    if (static_cast<int>(warp.waiting.size()) == last_lane) warp.side ^= 1;
    wait_among(warp.waiting, launch_->warp_size);
    return words[lane & last_lane];
  }

 private:
  static void* new_shared_memory(size_t bytes) {
    void* memory = nullptr;
    if (posix_memalign(&memory, 64, bytes) != 0) throw std::bad_alloc();
    return memory;
  }

  void start_block(int64_t block) {
    block_ = block;
    started_threads_ = ended_threads_ = 0;
    int64_t rest = launch_->backwards ? blocks_ - 1 - block : block;
    for (int axis = 0; axis < 3; rest /= launch_->grid[axis++]) {
      position.block[axis] = static_cast<int>(rest % launch_->grid[axis]);
    }
    std::memset(shared_, 0xff, launch_->entry->shared_bytes);
  }

  int next_thread() {
    const int order = started_threads_++;
    return launch_->backwards ? launch_->threads - 1 - order : order;
  }

  void wait_among(std::vector<Worker*>& waiting, size_t needed) {
    waiting.push_back(current_);
    if (waiting.size() == needed) {
      ready_.insert(ready_.end(), waiting.rbegin(), waiting.rend());
      waiting.clear();
    }
    switch_to(pick());
  }

  // The threads that were woken last go first, so one warp gets as far ahead as it can.
  Worker* pick() {
    if (!ready_.empty()) return take_last(ready_);
    if (started_threads_ == launch_->threads) return &caller_;
    Worker* worker = idle_.empty() ? new_worker() : take_last(idle_);
    worker->thread = next_thread();
    return worker;
  }

  static Worker* take_last(std::vector<Worker*>& workers) {
    Worker* last = workers.back();
    workers.pop_back();
    return last;
  }

  void switch_to(Worker* next) {
    if (next == current_) return;
    position.thread = next->thread;
    std::exchange(current_, next)->fiber.switch_to(next->fiber);
  }

  Worker* new_worker() {
    Worker& worker = workers_.emplace_back();
    worker.fiber.prepare(work, workers_.size());
    return &worker;
  }

  const Launch* launch_ = nullptr;
  const void* parameters_ = nullptr;
  void* shared_ = nullptr;
  int64_t blocks_ = 0, block_ = 0;
  int started_threads_ = 0, ended_threads_ = 0;
  int warp_shift_ = 0;
  Worker caller_;
  Worker* current_ = &caller_;
  std::deque<Worker> workers_;
  std::vector<Worker*> idle_, ready_, at_barrier_;
  Warp warps_[kMaxBlockThreads / kMinWarpSize];
};

Scheduler* scheduler = new Scheduler;

void work() { scheduler->run_threads_for_ever(); }

}  // namespace

bool start_next_thread() { return scheduler->start_next_thread(); }
void wait_for_block() { scheduler->wait_for_block(); }
uint32_t exchange(uint32_t word, int lane) { return scheduler->exchange(word, lane); }

bool run_grid(const Launch& launch, const void* parameters) {
  [[maybe_unused]] const FlushDenormals flush;
  if (scheduler->run(launch, parameters)) return true;
  delete std::exchange(scheduler, new Scheduler);  // The old one's threads are stuck.
  return false;
}

}  // namespace oarlock::gpu::emulator
