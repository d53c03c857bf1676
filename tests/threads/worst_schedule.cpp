// ThreadSanitizer sees a race only if its two sides ran on different threads with no lock between
// them. On a busy machine one thread takes all of a loop's tasks, and short runs never overlap.
// So this library deals out the cpu backend's tasks, and keeps concurrent runs in step.

#include <algorithm>
#include <thread>
#include <vector>

#include "meeting.hpp"
#include "oarlock/backend_records.hpp"

namespace {

std::atomic<size_t> runs_in_step = 1;
std::atomic<bool> numbers_clash = false;
Meeting meeting;

void wait_for_other_runs() {
  const size_t company = runs_in_step.load(std::memory_order_relaxed);
  if (company > 1) meeting.wait_for(company, std::chrono::minutes(1));
}

// Like cards, so that no two neighbours go to one thread.
void deal_tasks(const oar_call* call, size_t count, oar_task_fn task, void* data) {
  const size_t hands = std::min(count, call->thread_count);
  const auto play = [=](size_t hand) {
    const size_t thread = numbers_clash.load(std::memory_order_relaxed) ? 0 : hand;
    for (size_t index = hand; index < count; index += hands) task(data, index, thread);
  };
  std::vector<std::jthread> others;
  for (size_t hand = 1; hand < hands; ++hand) others.emplace_back(play, hand);
  play(0);
}

// The SDK gives all kernels of one plugin the same functions.
template <int kPlugin>
struct Wrapper {
  static inline oar_kernel_def original{};

  static bool wrap(oar_kernel_def& def) {
    if (!original.run) original = def;
    if (def.run != original.run || def.prepare != original.prepare) return false;
    def.prepare = [](const void* state, oar_preparation* preparation) {
      wait_for_other_runs();
      return original.prepare(state, preparation);
    };
    def.run = [](const void* state, const oar_call* call) {
      wait_for_other_runs();
      const_cast<oar_call*>(call)->parallel_for = deal_tasks;
      return original.run(state, call);
    };
    return true;
  }
};

}  // namespace

// For ctypes.
#pragma GCC visibility push(default)
extern "C" {

// Before the first session. False if the kernels come from more than two plugins.
bool wrap_cpu_kernels() {
  return std::ranges::all_of(oarlock::backend_records("cpu").kernels, [](const auto& kernel) {
    return Wrapper<0>::wrap(*kernel.second) || Wrapper<1>::wrap(*kernel.second);
  });
}

// The runs must call the same kernels in the same order.
void keep_in_step(int runs) { runs_in_step = runs; }

// Plants a race in every kernel that has scratch memory for each thread.
void give_all_threads_one_number() { numbers_clash = true; }
}
#pragma GCC visibility pop
