#include "api/eager/host_plan.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "oarlock/sdk/flush_denormals.hpp"

namespace oarlock::api {
namespace {

using exec::Buffer;

// Below this, forming a team costs more than it could save.
constexpr size_t kBytesForOneThread = size_t{16} << 10;

std::string_view bytes_of(const Tensor& tensor) { return {tensor.data<char>(), tensor.bytes()}; }

}  // namespace

bool HostPlan::can_run(const exec::Session& session) {
  const std::vector<exec::Segment>& segments = session.schedule().main.segments;
  return session.backend().is_host() && !session.backend().def().stream_new &&
         (segments.empty() || (segments.size() == 1 && !segments[0].stands_alone));
}

HostPlan::HostPlan(const exec::Session& session, Device device, exec::Threads threads,
                   const Inputs& inputs)
    : routine_(session.schedule().main), device_(device), threads_(threads) {
  std::vector<ir::Variable> frame(routine_.slots.size());
  size_t bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs_.push_back(inputs[i]->state()->elements.layout);
    frame[routine_.given[i]] = to_variable(*inputs[i]);
    bytes += inputs[i]->bytes();
  }
  if (routine_.segments.empty()) {
    plan_ = std::make_unique<exec::Plan>();
  } else {
    const exec::Segment& segment = routine_.segments[0];
    for (const auto [slot, decides_shapes] : segment.imports) {
      const size_t input = input_of(slot);
      if (decides_shapes) contents_.push_back({input, std::string(bytes_of(*inputs[input]))});
    }
    const sdk::FlushDenormals flush;
    const auto plan_for = [&](size_t thread_count) {
      plan_ = exec::make_plan(routine_, segment, frame, session.backend(), thread_count);
    };
    if (bytes < kBytesForOneThread) plan_for(1);
    if (plan_ && plan_->variable_bytes + plan_->arena_bytes[0] < kBytesForOneThread)
      threads_.count = 1;
    if (!plan_ || threads_.count > 1) plan_for(threads_.count);
  }
  for (const int32_t slot : routine_.results) results_.push_back(locate(slot));
}

size_t HostPlan::input_of(int32_t slot) const {
  return std::ranges::find(routine_.given, slot) - routine_.given.begin();
}

HostPlan::Result HostPlan::locate(int32_t slot) const {
  if (routine_.slots[slot].is_constant) {
    const sdk::Tensor constant = routine_.slots[slot].constant.tensor();
    return {make_layout(constant.dtype(), constant.dims()), Buffer::kFixed, 0, 0, constant.data()};
  }
  if (const size_t input = input_of(slot); input < inputs_.size())
    return {inputs_[input], Buffer::kImport, input};
  const auto& [_, abi, location] =
      *std::ranges::find(plan_->exports, slot, &exec::Plan::Export::slot);
  const sdk::Tensor tensor(abi);
  const Buffer& buffer = plan_->buffers[location.buffer];
  return {make_layout(tensor.dtype(), tensor.dims()), buffer.home,
          buffer.home == Buffer::kImport ? input_of(buffer.slot) : buffer.offset, location.offset,
          tensor.data()};
}

bool HostPlan::fits(const Inputs& inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::shared_ptr<const Layout>& layout = inputs[i]->state()->elements.layout;
    if (layout != inputs_[i] && !sdk::equal(layout->shape, inputs_[i]->shape)) return false;
  }
  return std::ranges::all_of(contents_, [&](const Contents& contents) {
    return bytes_of(*inputs[contents.input]) == contents.bytes;
  });
}

void HostPlan::run_kernels(const Inputs& inputs, Variables& variables) {
  const size_t arena_bytes = plan_->arena_bytes[0];
  const Storage::Pointer arena = arena_bytes > 0 ? Storage::allocate(arena_bytes) : nullptr;
  for (Buffer& buffer : plan_->buffers) {
    if (buffer.home == Buffer::kArena) {
      buffer.memory = arena ? arena->bytes() + buffer.offset : nullptr;
    } else if (buffer.home == Buffer::kImport) {
      buffer.memory = inputs[input_of(buffer.slot)]->state()->elements.data;
    } else if (buffer.home == Buffer::kVariable) {
      buffer.memory = variables.emplace_back(Storage::allocate(buffer.bytes, device_))->bytes();
    }
  }
  if (plan_->steps.empty()) return;
  for (const auto& [tensor, location] : plan_->bindings)
    tensor->data = plan_->buffers[location.buffer].memory + location.offset;

  const sdk::FlushDenormals flush;
  std::optional<exec::Team> team;
  if (threads_.count > 1) team.emplace(threads_.count, threads_.cpu_count);
  for (const exec::PlannedStep& planned : plan_->steps) {
    const ir::Operation& op = *planned.step->op;
    void* scratch =
        planned.scratch == exec::kNone ? nullptr : plan_->buffers[planned.scratch].memory;
    exec::KernelCall call(op, *planned.step->placed->kernel, planned.operands, planned.results,
                          team ? &*team : nullptr);
    ir::with_context([&] { return op.describe(); }, [&] { call.run(planned.prepared, scratch); });
  }
}

TensorList HostPlan::run(const Inputs& inputs, bool results_may_share) {
  Variables variables;
  run_kernels(inputs, variables);
  TensorList tensors;
  for (const Result& result : results_) {
    Storage::Pointer storage;
    const char* data = static_cast<const char*>(result.fixed);
    if (result.home == Buffer::kImport) {
      const Elements& input = inputs[result.index]->state()->elements;
      data = input.data + result.offset;
      if (results_may_share) storage = input.storage;
    } else if (result.home == Buffer::kVariable) {
      const Storage::Pointer& variable = variables[result.index];
      data = variable->bytes() + result.offset;
      if (results_may_share || variable->is_exclusive()) storage = variable;
    }
    if (!storage) {
      const size_t bytes = result.layout->size * size_of(result.layout->dtype);
      storage = Storage::allocate(bytes, device_);
      data = std::copy_n(data, bytes, storage->bytes()) - bytes;
    }
    tensors.push_back(make_tensor({result.layout, std::move(storage), const_cast<char*>(data)}));
  }
  return tensors;
}

}  // namespace oarlock::api
