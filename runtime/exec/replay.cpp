#include "exec/replay.hpp"

#include <algorithm>

#include "exec/plan.hpp"

namespace oarlock::exec {

Replay::Replay(const Plan& plan, const Backend& device)
    : device_(device), step_count_(plan.steps.size()) {
  const auto stays = [&](const Plan::Binding& binding) {
    const Buffer& buffer = plan.buffers[binding.location.buffer];
    return buffer.home == Buffer::kFixed || (buffer.home == Buffer::kArena && buffer.on_device);
  };
  auto bindings = plan.bindings.begin();
  for (size_t index = 0; index < step_count_; ++index) {
    const Placed* placed = plan.steps[index].step->placed;
    const auto first =
        std::exchange(bindings, plan.bindings.begin() + plan.steps[index].end_binding);
    if (!placed || &placed->kernel->backend != &device ||
        (placed->kernel->flags & OAR_KERNEL_SYNCHRONOUS) || !std::all_of(first, bindings, stays)) {
      continue;
    }
    if (stretches_.empty() || stretches_.back().end != index) stretches_.push_back({index});
    stretches_.back().end = index + 1;
  }
  std::erase_if(stretches_, [](const Stretch& some) { return some.end - some.first == 1; });
}

void Replay::forget() {
  for (Stretch& stretch : stretches_) {
    if (stretch.graph)
      device_.def().graph_free(device_.state(), std::exchange(stretch.graph, nullptr));
  }
}

void Replay::run(void* stream, const void* arena,
                 const std::function<void(size_t, size_t)>& run_steps) {
  // Recording costs more than a run, so it waits until a shape has come twice.
  if (std::exchange(arena_, arena) != arena) {
    forget();
    return run_steps(0, step_count_);
  }
  const oar_backend_def& def = device_.def();
  size_t done = 0;
  for (auto& [first, end, graph] : stretches_) {
    run_steps(std::exchange(done, end), first);
    if (!graph) {
      check(def.capture_begin(device_.state(), stream));
      try {
        run_steps(first, end);
      } catch (...) {
        base_api.error_free(def.capture_end(device_.state(), stream, &graph));
        forget();
        throw;
      }
      check(def.capture_end(device_.state(), stream, &graph));
    }
    check(def.graph_launch(device_.state(), stream, graph));
  }
  run_steps(done, step_count_);
}

}  // namespace oarlock::exec
