#include "exec/plan.hpp"

#include <algorithm>
#include <cstring>

#include "exec/arena_layout.hpp"
#include "ir/variable.hpp"

namespace oarlock::exec {
namespace {

bool fits_layouts(sdk::Tensor tensor, uint32_t layouts) {
  if ((layouts & OAR_TAKES_STRIDED) || tensor.is_dense()) return true;
  if (!(layouts & OAR_TAKES_PITCHED) || (tensor.dim(-1) != 1 && tensor.stride(-1) != 1))
    return false;
  int64_t expected = tensor.pitch();
  for (int64_t axis = std::ssize(tensor.dims()) - 2; axis >= 0; expected *= tensor.dim(axis--)) {
    if (tensor.dim(axis) != 1 && tensor.stride(axis) != expected) return false;
  }
  return tensor.pitch() >= tensor.dim(-1);
}

size_t bytes_of(const oar_tensor& tensor) { return sdk::Tensor(&tensor).bytes(); }

class Planner {
 public:
  Planner(const Routine& routine, const Segment& segment, std::span<const Variable> frame,
          const Backend& chosen, size_t thread_count)
      : routine_(routine),
        segment_(segment),
        frame_(frame),
        chosen_(chosen),
        thread_count_(thread_count),
        locals_(segment.end_slot - segment.first_slot),
        imports_(segment.imports.size()) {}

  std::unique_ptr<Plan> make() {
    const size_t step_count = segment_.end_step - segment_.first_step;
    steps_.reserve(step_count);
    plan_->steps.reserve(step_count);
    plan_->buffers.reserve(2 * step_count + imports_.size());
    plan_->bindings.reserve(4 * step_count);
    for (size_t i = 0; i < imports_.size(); ++i) add_import(segment_.imports[i], imports_[i]);
    for (int32_t index = segment_.first_step; index < segment_.end_step; ++index) {
      blame(routine_.steps[index], [&] { infer(routine_.steps[index]); });
    }
    for (size_t i = step_count; i-- > 0;) embed_operands(steps_[i]);
    for (size_t i = 0; i < step_count; ++i) {
      blame(*steps_[i].step,
            [&] { settle(steps_[i], segment_.first_step + static_cast<int32_t>(i)); });
    }
    for (int32_t slot = segment_.first_slot; slot < segment_.end_slot; ++slot) {
      const Placement& local = placement_of(slot);
      if (routine_.slots[slot].is_exported && local.tensor)
        plan_->exports.push_back({slot, local.tensor, local.location});
    }
    for (Buffer& buffer : plan_->buffers) {
      if (buffer.home != Buffer::kVariable) continue;
      buffer.offset = plan_->variable_count++;
      plan_->variable_bytes += buffer.bytes;
    }
    plan_->arena_bytes = {lay_out_arena(plan_->buffers, false),
                          lay_out_arena(plan_->buffers, true)};
    if (chosen_.target().flags & OAR_TARGET_REPLAYS) plan_->replay.emplace(*plan_, chosen_);
    return std::move(plan_);
  }

 private:
  struct Placement {
    oar_tensor* tensor = nullptr;
    Location location;
  };

  template <class Body>
  static void blame(const Step& step, const Body& body) {
    with_context([&] { return step.op->describe(); }, body);
  }

  Pool& pool() { return plan_->pool; }

  // Not for constants.
  Placement& placement_of(int32_t slot) {
    if (slot >= segment_.first_slot) return locals_[slot - segment_.first_slot];
    return imports_[std::ranges::lower_bound(segment_.imports, slot, {}, &Import::slot) -
                    segment_.imports.begin()];
  }

  int32_t add_buffer(Buffer buffer) {
    if (buffer.home == Buffer::kArena && segment_.stands_alone) buffer.home = Buffer::kVariable;
    plan_->buffers.push_back(std::move(buffer));
    return static_cast<int32_t>(plan_->buffers.size() - 1);
  }

  void add_import(const Import& import, Placement& placement) {
    const sdk::Tensor given = frame_[import.slot].tensor();
    placement.tensor = pool().array<oar_tensor>(1).data();
    make_dense(*placement.tensor, given.dtype(), given.dims(), pool());
    placement.tensor->device = given.abi()->device;
    placement.location.buffer = add_buffer({.home = Buffer::kImport, .slot = import.slot});
    if (import.decides_shapes) {
      placement.tensor->data =
          std::memcpy(pool().allocate(given.bytes()), given.data(), given.bytes());
    }
  }

  void gather_operands(PlannedStep& planned) {
    for (size_t i = 0; i < planned.operands.size(); ++i) {
      const auto [index, access] = planned.step->operands[i];
      if (index == kNone) continue;
      const Slot& slot = routine_.slots[index];
      oar_tensor& tensor = planned.operands[i];
      if (!slot.is_constant) {
        tensor = *placement_of(index).tensor;
      } else if (slot.constant) {
        tensor = *slot.constant.tensor().abi();
      } else if (!tensor.shape) {
        make_dense(tensor, slot.type->dtype(), slot.type->dims, pool());
      }
      if (access == Access::kShapeOnly) tensor.data = nullptr;
    }
  }

  void infer(const Step& step) {
    PlannedStep& planned =
        steps_.emplace_back(&step, pool().array<oar_tensor>(step.operands.size()),
                            pool().array<oar_tensor>(step.result_count));
    gather_operands(planned);
    if (step.is_dynamic) return;
    if (step.placed) {
      infer_results(*step.op, planned.operands, planned.results, pool());
    } else {
      const sdk::Tensor source(planned.operands.data());
      make_dense(planned.results[0], source.dtype(), source.dims(), pool());
    }
    for (int32_t i = 0; i < step.result_count; ++i) {
      oar_tensor& result = planned.results[i];
      Placement& placement = placement_of(step.first_result + i);
      placement.tensor = &result;
      if (routine_.slots[step.first_result + i].on_device) result.device = chosen_.device();
      if (!step.is_shape_arithmetic()) continue;
      result.data = pool().allocate(bytes_of(result));
      placement.location.buffer =
          add_buffer({.home = Buffer::kFixed, .memory = static_cast<char*>(result.data)});
    }
    if (step.is_shape_arithmetic()) {
      KernelCall call(*step.op, *step.placed->kernel, planned.operands, planned.results, nullptr);
      run_now(call, *step.placed->kernel, pool());
    }
  }

  // Asks the kernel where `inner` lies, and gives it those strides if they fit `layouts`.
  bool take_offer(decltype(oar_kernel_def::view) ask, const PlannedStep& planned, size_t operand,
                  oar_tensor& inner, uint32_t layouts, int64_t& byte_offset) {
    int64_t strides[kMaxRank];
    oar_alias_query query{sizeof query,
                          planned.operands.data(),
                          planned.operands.size(),
                          planned.results.data(),
                          operand,
                          strides};
    if (!ask(planned.step->placed->kernel->state, &query)) return false;
    oar_tensor offered = inner;
    offered.strides = strides;
    if (!fits_layouts(&offered, layouts)) return false;
    // A dense tensor keeps its usual strides, also along axes of size 1.
    if (!sdk::Tensor(&offered).is_dense()) {
      auto* kept = static_cast<int64_t*>(pool().allocate(inner.rank * sizeof(int64_t)));
      std::copy_n(strides, inner.rank, kept);
      inner.strides = kept;
    }
    byte_offset = query.offset * static_cast<int64_t>(inner.dtype.bits / 8);
    return true;
  }

  static bool may_alias(const PlannedStep& planned) {
    const Step& step = *planned.step;
    return step.placed && !step.is_dynamic && !step.is_shape_arithmetic() &&
           step.result_count == 1 && !all_are_empty(planned.results);
  }

  void add_own_buffer(int32_t index, int32_t step) {
    const Slot& slot = routine_.slots[index];
    Placement& placement = placement_of(index);
    placement.location.buffer =
        add_buffer({slot.is_exported ? Buffer::kVariable : Buffer::kArena, slot.on_device, index,
                    step, step, bytes_of(*placement.tensor)});
  }

  // Runs backwards, so that a result's own place is final before its operands go inside it.
  void embed_operands(PlannedStep& planned) {
    if (!may_alias(planned) || !planned.step->placed->kernel->def.embed) return;
    const Step& step = *planned.step;
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const int32_t index = step.operands[i].slot;
      if (index < segment_.first_slot || step.operands[i].access != Access::kElements) continue;
      const Slot& slot = routine_.slots[index];
      const Step& producer = routine_.steps[slot.producer];
      Placement& inner = placement_of(index);
      if (slot.is_exported || inner.location.buffer != kNone || !producer.placed ||
          bytes_of(*inner.tensor) == 0 ||
          slot.on_device != routine_.slots[step.first_result].on_device) {
        continue;
      }
      uint32_t written = producer.placed->kernel->result_flags[index - producer.first_result];
      if (written & OAR_TAKES_STRIDED) written |= OAR_TAKES_PITCHED;
      int64_t offset = 0;
      if (!take_offer(step.placed->kernel->def.embed, planned, i, *inner.tensor,
                      slot.layouts & written, offset))
        continue;
      const Placement& outer = placement_of(step.first_result);
      if (outer.location.buffer == kNone)
        add_own_buffer(step.first_result, routine_.slots[step.first_result].producer);
      inner.location = {outer.location.buffer, outer.location.offset + offset};
    }
  }

  bool make_view(PlannedStep& planned) {
    const Step& step = *planned.step;
    const Slot& slot = routine_.slots[step.first_result];
    Placement& result = placement_of(step.first_result);
    if (!step.placed->kernel->def.view || step.operands.empty() ||
        step.operands[0].access != Access::kElements ||
        routine_.slots[step.operands[0].slot].on_device != slot.on_device) {
      return false;
    }
    Location source;
    if (routine_.slots[step.operands[0].slot].is_constant) {
      if (slot.is_exported) return false;
      source.buffer = add_buffer(
          {.home = Buffer::kFixed, .memory = static_cast<char*>(planned.operands[0].data)});
    } else {
      source = placement_of(step.operands[0].slot).location;
    }
    Buffer& buffer = plan_->buffers[source.buffer];
    // A small part must not keep a large buffer alive.
    if (slot.is_exported && buffer.home != Buffer::kImport &&
        buffer.bytes != bytes_of(*result.tensor))
      return false;
    int64_t offset = 0;
    if (!take_offer(step.placed->kernel->def.view, planned, 0, *result.tensor, slot.layouts,
                    offset))
      return false;
    if (slot.is_exported && buffer.home == Buffer::kArena) buffer.home = Buffer::kVariable;
    result.location = {source.buffer, source.offset + offset};
    return true;
  }

  bool overwrite_operand(const PlannedStep& planned, int32_t step_index) {
    const Step& step = *planned.step;
    const Slot& result = routine_.slots[step.first_result];
    const std::vector<uint32_t>& flags = step.placed->kernel->operand_flags;
    const auto is_local = [&](size_t i) {
      return step.operands[i].slot >= segment_.first_slot &&
             step.operands[i].access == Access::kElements;
    };
    for (size_t i = 0; i < step.operands.size(); ++i) {
      if (!(flags[i] & OAR_OPERAND_OVERWRITABLE) || !is_local(i)) continue;
      const sdk::Tensor operand(&planned.operands[i]);
      const Location source = placement_of(step.operands[i].slot).location;
      Buffer& buffer = plan_->buffers[source.buffer];
      bool is_free = buffer.home == Buffer::kArena && buffer.on_device == result.on_device &&
                     buffer.last_step == step_index && buffer.bytes == operand.bytes() &&
                     operand.is_dense() && operand.bytes() == bytes_of(planned.results[0]) &&
                     operand.count() == sdk::Tensor(planned.results.data()).count();
      for (size_t other = 0; other < step.operands.size() && is_free; ++other) {
        if (!is_local(other) ||
            placement_of(step.operands[other].slot).location.buffer != source.buffer)
          continue;
        is_free = step.operands[other].slot == step.operands[i].slot &&
                  (flags[other] & OAR_OPERAND_OVERWRITABLE);
      }
      if (!is_free) continue;
      if (result.is_exported) buffer.home = Buffer::kVariable;
      placement_of(step.first_result).location = source;
      return true;
    }
    return false;
  }

  void bind(oar_tensor& tensor, int32_t slot) {
    plan_->bindings.push_back({&tensor, placement_of(slot).location});
  }

  // Gives the results their places, and prepares the kernel if it has anything to do.
  void settle(PlannedStep& planned, int32_t index) {
    const Step& step = *planned.step;
    if (step.is_shape_arithmetic()) return;
    gather_operands(planned);
    const bool is_unplaced = may_alias(planned) && !segment_.stands_alone &&
                             placement_of(step.first_result).location.buffer == kNone;
    const bool is_view = is_unplaced && make_view(planned);
    if (is_unplaced && !is_view) overwrite_operand(planned, index);
    for (int32_t slot = step.first_result;
         slot < step.first_result + step.result_count && !step.is_dynamic; ++slot) {
      if (placement_of(slot).location.buffer == kNone) add_own_buffer(slot, index);
      Buffer& buffer = plan_->buffers[placement_of(slot).location.buffer];
      buffer.first_step = std::min(buffer.first_step, index);
      buffer.last_step = std::max({buffer.last_step, index, routine_.slots[slot].last_read});
    }
    if (is_view || all_are_empty(planned.results)) return;

    for (size_t i = 0; i < step.operands.size(); ++i) {
      const auto [slot, access] = step.operands[i];
      if (access != Access::kShapeOnly && !routine_.slots[slot].is_constant)
        bind(planned.operands[i], slot);
    }
    for (int32_t i = 0; i < step.result_count && !step.is_dynamic; ++i)
      bind(planned.results[i], step.first_result + i);
    if (step.placed) {
      const Kernel& kernel = *step.placed->kernel;
      planned.prepared = prepare(kernel, planned.operands, planned.results, thread_count_, pool());
      if (const size_t bytes = planned.prepared.scratch_bytes; bytes > 0) {
        planned.scratch =
            add_buffer({Buffer::kArena, !kernel.backend.is_host(), kNone, index, index, bytes});
      }
    }
    planned.end_binding = static_cast<int32_t>(plan_->bindings.size());
    plan_->steps.push_back(planned);
  }

  const Routine& routine_;
  const Segment& segment_;
  std::span<const Variable> frame_;
  const Backend& chosen_;
  size_t thread_count_;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
  std::vector<Placement> locals_;
  std::vector<Placement> imports_;
  std::vector<PlannedStep> steps_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const Routine& routine, const Segment& segment,
                                std::span<const Variable> frame, const Backend& chosen,
                                size_t thread_count) {
  return Planner(routine, segment, frame, chosen, thread_count).make();
}

}  // namespace oarlock::exec
