// A plugin that lets tests see into the runtime, and a backend with a planted fault.

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::probe {
namespace {

// Each task waits for the others, so that every thread that is working must take one.
class CountThreads : public sdk::Kernel {
  void run(const sdk::Call& call) const override {
    std::mutex mutex;
    std::condition_variable arrived;
    std::set<pid_t> threads;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    call.parallel_for(call.thread_count(), [&](size_t, size_t) {
      std::unique_lock lock(mutex);
      threads.insert(gettid());
      arrived.notify_all();
      arrived.wait_until(lock, deadline, [&] { return threads.size() == call.thread_count(); });
    });
    *call.result().data<int64_t>() = std::ssize(threads);
  }
};

class AbsThatCopies : public sdk::Kernel {
  void run(const sdk::Call& call) const override {
    std::copy_n(call.operand(0).data<char>(), call.operand(0).bytes(), call.result().data<char>());
  }
};

}  // namespace
}  // namespace oarlock::probe

OARLOCK_PLUGIN("probe", "1.0", registrar) {
  using namespace oarlock;
  registrar.add_dialect({.name = "probe"});
  registrar.add_op(
      {.name = "probe.count_threads", .signature = "x", .shape_rule = [](sdk::ShapeQuery& query) {
         query.set_result(DType::kI64, {});
       }});
  registrar.add_kernel("cpu", "probe.count_threads",
                       [](sdk::KernelSetup&) { return std::make_unique<probe::CountThreads>(); });
  registrar.add_backend({.name = "faulty"});
  registrar.add_kernel("faulty", "tensor.abs",
                       [](sdk::KernelSetup&) { return std::make_unique<probe::AbsThatCopies>(); });
}
