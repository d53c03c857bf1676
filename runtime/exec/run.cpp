#include "exec/run.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "ir/variable.hpp"
#include "oarlock/sdk/flush_denormals.hpp"

namespace oarlock::exec {
namespace {

using Clock = std::chrono::steady_clock;
using Frame = std::vector<Variable>;

bool is_on_host(const Variable& variable) {
  return variable.tensor().abi()->device.type == OAR_DEVICE_HOST;
}

class Run {
 public:
  Run(const Backend& chosen, WorkspacePool& workspaces, Threads threads, const RunHooks& hooks)
      : chosen_(chosen),
        threads_(threads),
        hooks_(hooks),
        lease_(workspaces, [this] { throw_if_cancelled(); }),
        meter_(workspaces.has_limit() ? std::make_shared<std::atomic<size_t>>() : nullptr) {}

  // Gives nothing if the run must start again with the whole memory limit to itself.
  std::optional<std::vector<Variable>> run(const Schedule& schedule,
                                           std::span<const Variable> inputs, bool alone) {
    try {
      if (alone) lease_.wait_for_whole_limit();
      has_started_ = alone;
      const bool on_host = std::ranges::all_of(inputs, is_on_host);
      std::vector<Variable> outputs =
          on_host ? run_routine(schedule.main, {inputs.begin(), inputs.end()})
                  : run_routine(schedule.resident, on_device(inputs));
      for (Variable& output : outputs) {
        if (is_exclusive(*output.abi())) continue;
        if (on_host) lease_.workspace().wait_for_stream();
        output = chosen_.copy(output.tensor(), on_host, lease_.workspace().stream());
      }
      lease_.workspace().wait_for_stream();
      return outputs;
    } catch (const sdk::Error&) {
      if (hook_failure_) std::rethrow_exception(hook_failure_);
      if (is_crowded_out_) return std::nullopt;
      throw;
    }
  }

 private:
  class StepCall : public KernelCall {
   public:
    StepCall(Run& owner, const Routine& routine, const PlannedStep& planned, Frame& frame)
        : KernelCall(*planned.step->op, *planned.step->placed->kernel, planned.operands,
                     planned.results, &*owner.team_),
          run_(owner),
          routine_(routine),
          step_(*planned.step),
          frame_(frame) {
      if (&step_.placed->kernel->backend == &owner.chosen_)
        stream = owner.lease_.workspace().stream();
      if (step_.is_dynamic) made = std::span(frame).subspan(step_.first_result, step_.result_count);
    }

   private:
    bool cancellation_is_asked() const override { return run_.is_cancelled(); }
    Variable new_result(DType dtype, Ints shape) const override {
      run_.claim_memory({}, byte_size(dtype, shape));
      return run_.new_variable(dtype, shape, !step_.placed->kernel->backend.is_host());
    }
    Variable variable_of(size_t operand) const override {
      const int32_t slot = step_.operands[operand].slot;
      return routine_.slots[slot].is_constant ? routine_.slots[slot].constant : frame_[slot];
    }
    std::vector<Variable> call_region(size_t index,
                                      std::span<oar_variable* const> arguments) const override {
      const Routine& region = step_.regions[index];
      require(arguments.size() == region.argument_count, "its region takes ", region.argument_count,
              " arguments, not ", arguments.size());
      std::vector<Variable> given;
      given.reserve(region.given.size());
      for (oar_variable* argument : arguments) {
        const Type& type = *region.slots[region.given[given.size()]].type;
        const sdk::Tensor tensor = given.emplace_back(Variable::share(argument)).tensor();
        require(tensor && tensor.abi()->device.type == OAR_DEVICE_HOST,
                "a region's arguments must be in host memory");
        require(type.admits(tensor.dtype(), tensor.dims()), "its region takes ", type.text,
                ", not ", tensor);
      }
      for (const int32_t slot : step_.captures[index]) given.push_back(frame_[slot]);
      ++run_.depth_;
      std::vector<Variable> results = run_.run_routine(region, std::move(given));
      --run_.depth_;
      return results;
    }

    Run& run_;
    const Routine& routine_;
    const Step& step_;
    Frame& frame_;
  };

  std::vector<Variable> on_device(std::span<const Variable> inputs) {
    void* stream = lease_.workspace().stream();
    if (const auto follow = chosen_.def().stream_follow_default)
      check(follow(chosen_.state(), stream));
    std::vector<Variable> moved;
    for (const Variable& input : inputs)
      moved.push_back(is_on_host(input) ? chosen_.copy(input.tensor(), false, stream) : input);
    return moved;
  }

  // An exception cannot cross a kernel, so it is kept and the run is cancelled.
  template <class Hook>
  void call_hook(const Hook& hook) {
    try {
      hook();
    } catch (...) {
      hook_failure_ = std::current_exception();
      cancelled_ = true;
    }
  }

  bool is_cancelled() {
    if (hooks_.cancelled && !cancelled_ && std::this_thread::get_id() == own_thread_) {
      call_hook([&] { cancelled_.store(hooks_.cancelled(), std::memory_order_relaxed); });
    }
    return cancelled_.load(std::memory_order_relaxed);
  }

  void throw_if_cancelled() {
    if (is_cancelled()) raise(OAR_ERROR_CANCELLED, "the run was cancelled");
  }

  // Arenas hold nothing live between segments, so under a limit one that is too large can go.
  void claim_memory(std::array<size_t, 2> arena_bytes, size_t variable_bytes) {
    Workspace& workspace = lease_.workspace();
    const size_t beside_arenas = variable_bytes + (meter_ ? meter_->load() : 0);
    const size_t needed = beside_arenas + arena_bytes[0] + arena_bytes[1];
    if (!std::exchange(has_started_, true)) lease_.wait_for(needed);
    const size_t as_they_are = beside_arenas +
                               std::max(arena_bytes[0], workspace.arena(false).size()) +
                               std::max(arena_bytes[1], workspace.arena(true).size());
    if (lease_.try_to_grow(as_they_are)) return;
    workspace.arena(false).release();
    workspace.arena(true).release();
    lease_.check_limit(needed);
    is_crowded_out_ = !lease_.try_to_grow(needed);
    if (is_crowded_out_) raise(OAR_ERROR_MEMORY, "other runs hold the memory");
  }

  Variable new_variable(DType dtype, Ints shape, bool on_device) {
    Variable variable = on_device ? chosen_.new_tensor(dtype, shape) : new_tensor(dtype, shape);
    if (meter_) {
      *meter_ += variable.tensor().bytes();
      variable.abi()->meter = meter_;
    }
    return variable;
  }

  std::vector<Variable> run_routine(const Routine& routine, std::vector<Variable> given) {
    throw_if_cancelled();
    Frame frame(routine.slots.size());
    for (size_t i = 0; i < given.size(); ++i) frame[routine.given[i]] = std::move(given[i]);
    for (const Segment& segment : routine.segments) {
      run_segment(routine, segment, frame);
      for (const int32_t slot : segment.releases) frame[slot] = {};
    }
    given.clear();
    for (const int32_t slot : routine.results) {
      given.push_back(routine.slots[slot].is_constant ? routine.slots[slot].constant : frame[slot]);
    }
    return given;
  }

  void run_segment(const Routine& routine, const Segment& segment, Frame& frame) {
    Plan& plan = lease_.workspace().plan_for(routine, segment, frame, threads_.count);
    claim_memory(plan.arena_bytes, plan.variable_bytes);
    // Not before: a run that waits for memory is not busy.
    if (!team_) team_.emplace(threads_.count, threads_.cpu_count);
    Frame owners(plan.variable_count);
    bind_memory(plan, frame, owners);
    const auto run_steps = [&](size_t first, size_t end) {
      for (const PlannedStep& planned : std::span(plan.steps).subspan(first, end - first)) {
        throw_if_cancelled();
        const Clock::time_point start = hooks_.profile ? Clock::now() : Clock::time_point();
        with_context([&] { return planned.step->op->describe(); },
                     [&] { run_step(routine, plan, planned, frame); });
        if (!hooks_.profile) continue;
        lease_.workspace().wait_for_stream();
        call_hook([&] { hooks_.profile({planned, start, Clock::now(), depth_}); });
      }
    };
    if (plan.replay && !hooks_.profile) {
      Workspace& workspace = lease_.workspace();
      plan.replay->run(workspace.stream(), workspace.arena(true).reserve(0), run_steps);
    } else {
      run_steps(0, plan.steps.size());
    }
    if (hook_failure_) throw_if_cancelled();
    for (const auto& [slot, abi, location] : plan.exports) {
      const Buffer& buffer = plan.buffers[location.buffer];
      const sdk::Tensor tensor(abi);
      if (buffer.home == Buffer::kFixed) {
        frame[slot] = Variable::copy_of(tensor.dtype(), tensor.dims(), tensor.data());
      } else {
        const Variable& whole =
            buffer.home == Buffer::kImport ? frame[buffer.slot] : owners[buffer.offset];
        frame[slot] = new_view(whole, tensor.dtype(), tensor.dims(), location.offset);
      }
    }
  }

  void bind_memory(Plan& plan, const Frame& frame, Frame& owners) {
    char* const arenas[] = {lease_.workspace().arena(false).reserve(plan.arena_bytes[0]),
                            lease_.workspace().arena(true).reserve(plan.arena_bytes[1])};
    for (Buffer& buffer : plan.buffers) {
      if (buffer.home == Buffer::kArena) {
        buffer.memory = arenas[buffer.on_device ? 1 : 0] + buffer.offset;
      } else if (buffer.home == Buffer::kImport) {
        buffer.memory = frame[buffer.slot].tensor().data<char>();
      } else if (buffer.home == Buffer::kVariable) {
        owners[buffer.offset] =
            new_variable(DType::kU8, Dims{static_cast<int64_t>(buffer.bytes)}, buffer.on_device);
        buffer.memory = owners[buffer.offset].tensor().data<char>();
      }
    }
    for (const auto& [tensor, location] : plan.bindings)
      tensor->data = plan.buffers[location.buffer].memory + location.offset;
  }

  void run_step(const Routine& routine, const Plan& plan, const PlannedStep& planned,
                Frame& frame) {
    if (planned.step->placed) {
      StepCall(*this, routine, planned, frame)
          .run(planned.prepared,
               planned.scratch == kNone ? nullptr : plan.buffers[planned.scratch].memory);
      return;
    }
    const sdk::Tensor to(planned.results.data());
    const bool to_host = to.abi()->device.type == OAR_DEVICE_HOST;
    check(chosen_.def().copy(chosen_.state(), lease_.workspace().stream(), to.data(),
                             planned.operands[0].data, to.bytes(),
                             to_host ? OAR_COPY_TO_HOST : OAR_COPY_TO_DEVICE));
  }

  const Backend& chosen_;
  const Threads threads_;
  const RunHooks& hooks_;
  const std::thread::id own_thread_ = std::this_thread::get_id();
  WorkspacePool::Lease lease_;
  std::shared_ptr<std::atomic<size_t>> meter_;  // The bytes of live variables, under a limit.
  std::optional<Team> team_;
  std::atomic<bool> cancelled_{false};
  std::exception_ptr hook_failure_;
  bool has_started_ = false;
  bool is_crowded_out_ = false;
  int depth_ = 0;
};

}  // namespace

std::vector<Variable> run_schedule(const Schedule& schedule, const Backend& chosen,
                                   WorkspacePool& workspaces, Threads threads,
                                   std::span<const Variable> inputs, const RunHooks& hooks) {
  const sdk::FlushDenormals flush;
  for (bool alone = false;; alone = true) {
    auto outputs = Run(chosen, workspaces, threads, hooks).run(schedule, inputs, alone);
    if (outputs) return std::move(*outputs);
  }
}

}  // namespace oarlock::exec
