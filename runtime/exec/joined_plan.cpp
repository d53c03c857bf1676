#include "exec/joined_plan.hpp"

#include <algorithm>

#include "exec/arena_layout.hpp"
#include "ir/variable.hpp"

namespace oarlock::exec {
namespace {

bool is_fixed(const Value* value) {
  return value->type->is_tensor() && element_count(value->type->dims) != kUnknownDim;
}

void find_unplanned(const Routine& routine, std::vector<const Operation*>& found) {
  const auto needs_data = [&](const Operand& operand) {
    if (operand.access != Access::kWhilePlanning) return false;
    const int32_t producer = routine.slots[operand.slot].producer;
    if (producer == kNone) return !routine.slots[operand.slot].is_constant;
    return !routine.steps[producer].is_shape_arithmetic();
  };
  for (const Step& step : routine.steps) {
    bool fits = !step.is_dynamic || std::ranges::all_of(step.op->results, is_fixed);
    for (const Region* region : regions_that_run(*step.op))
      fits &= std::ranges::all_of(region->arguments, is_fixed);
    if (!fits || std::ranges::any_of(step.operands, needs_data)) found.push_back(step.op);
    for (const Routine& region : step.regions) find_unplanned(region, found);
  }
}

// Until `join` ends, all but constants are in the arena, and `port` numbers their buffer.
class Joiner {
 public:
  Joiner(JoinedPlan& out, const Backend& chosen) : out_(out), chosen_(chosen) {}

  void join(const Routine& main) {
    const oar_planned_block& body = *(out_.body = join_block(main, {}));
    for (size_t i = 0; i < body.argument_count; ++i) claim(body.arguments[i], Buffer::kImport, i);
    for (size_t i = 0; i < body.result_count; ++i) claim(body.results[i], Buffer::kVariable, i);
    out_.arena_bytes = lay_out_arena(buffers_, false);
    for (oar_planned_tensor* tensor : published_) {
      const Buffer& buffer = buffers_[std::exchange(tensor->port, 0)];
      (buffer.home == Buffer::kArena ? tensor->offset : tensor->port) += buffer.offset;
      if (buffer.home == Buffer::kImport) tensor->home = OAR_HOME_INPUT;
      if (buffer.home == Buffer::kVariable) tensor->home = OAR_HOME_OUTPUT;
    }
  }

 private:
  using Tensors = std::vector<oar_planned_tensor>;
  using Steps = std::vector<const oar_planned_step*>;

  void claim(const oar_planned_tensor& port, Buffer::Home home, size_t index) {
    if (port.home != OAR_HOME_ARENA || buffers_[port.port].home != Buffer::kArena) return;
    if (buffers_[port.port].bytes == sdk::Tensor(&port.tensor).bytes())
      buffers_[port.port] = {.home = home, .offset = index};
  }

  oar_planned_tensor add_buffer(size_t bytes) {
    buffers_.push_back({.home = Buffer::kArena, .first_step = now_, .bytes = bytes});
    return {.home = OAR_HOME_ARENA, .port = buffers_.size() - 1};
  }

  oar_planned_tensor add_tensor(const Type& type) {
    oar_planned_tensor made = add_buffer(byte_size(type.dtype(), type.dims));
    make_dense(made.tensor, type.dtype(), type.dims, out_.pool);
    return made;
  }

  template <class T>
  T* keep(const std::vector<T>& items) {
    return std::ranges::copy(items, out_.pool.array<T>(items.size()).data()).out - items.size();
  }

  // Also makes them last until now.
  const oar_planned_tensor* publish(const Tensors& tensors) {
    oar_planned_tensor* const kept = keep(tensors);
    for (oar_planned_tensor& tensor : std::span(kept, tensors.size())) {
      if (tensor.home != OAR_HOME_ARENA) continue;
      buffers_[tensor.port].last_step = now_;
      published_.push_back(&tensor);
    }
    return kept;
  }

  const oar_planned_block* join_block(const Routine& routine, const Tensors& captures) {
    Tensors frame(routine.slots.size()), given, results;
    for (size_t i = 0; i < frame.size(); ++i) {
      const Variable& constant = routine.slots[i].constant;
      if (constant) frame[i] = {*constant.tensor().abi(), OAR_HOME_CONSTANT};
    }
    while (given.size() < routine.argument_count)
      given.push_back(add_tensor(*routine.slots[routine.given[given.size()]].type));
    const oar_planned_tensor* arguments = publish(given);
    given.insert(given.end(), captures.begin(), captures.end());
    for (size_t i = 0; i < given.size(); ++i) frame[routine.given[i]] = given[i];
    Steps steps;
    for (const Segment& segment : routine.segments) join_segment(routine, segment, frame, steps);
    for (const int32_t slot : routine.results) results.push_back(frame[slot]);
    publish(given);
    return keep<oar_planned_block>({{sizeof(oar_planned_block), arguments, routine.argument_count,
                                     keep(steps), steps.size(), publish(results), results.size()}});
  }

  void join_segment(const Routine& routine, const Segment& segment, Tensors& frame, Steps& steps) {
    std::vector<Variable> imports(frame.size());
    for (const Import& import : segment.imports)
      imports[import.slot] = wrap_tensor(frame[import.slot].tensor, nullptr, nullptr);
    Plan& plan = *out_.parts.emplace_back(make_plan(routine, segment, imports, chosen_, 1));
    Tensors starts(plan.buffers.size());
    const auto locate = [&](oar_tensor tensor, Location location) -> oar_planned_tensor {
      const Buffer& buffer = plan.buffers[location.buffer];
      oar_planned_tensor& start = starts[location.buffer];
      if (buffer.home == Buffer::kImport) start = frame[buffer.slot];
      if (buffer.home == Buffer::kFixed) start = {{buffer.memory}, OAR_HOME_CONSTANT};
      if (start.home == OAR_HOME_NONE) start = add_buffer(buffer.bytes);
      if (start.home == OAR_HOME_ARENA)
        return {tensor, start.home, start.port, start.offset + location.offset};
      tensor.data = static_cast<char*>(start.tensor.data) + location.offset;
      return {tensor, OAR_HOME_CONSTANT};
    };
    std::unordered_map<const oar_tensor*, Location> bound;
    for (const auto& [tensor, location] : plan.bindings) bound[tensor] = location;
    const auto find = [&](const oar_tensor& tensor, int32_t slot) -> oar_planned_tensor {
      if (bound.contains(&tensor)) return locate(tensor, bound[&tensor]);
      return slot != kNone && routine.slots[slot].is_constant ? frame[slot]
                                                              : oar_planned_tensor{tensor};
    };
    for (const PlannedStep& planned : plan.steps) {
      const Step& step = *planned.step;
      Tensors operands, results;
      for (size_t i = 0; i < step.operands.size(); ++i)
        operands.push_back(find(planned.operands[i], step.operands[i].slot));
      for (int32_t i = 0; i < step.result_count; ++i) {
        frame[step.first_result + i] = step.is_dynamic ? add_tensor(*step.op->results[i]->type)
                                                       : find(planned.results[i], kNone);
        results.push_back(frame[step.first_result + i]);
      }
      std::vector<const oar_planned_block*> regions;
      for (const Routine& region : step.regions) {
        Tensors captures;
        for (const int32_t slot : step.captures[regions.size()]) captures.push_back(frame[slot]);
        regions.push_back(join_block(region, captures));
      }
      steps.push_back(keep<oar_planned_step>(
          {{sizeof(oar_planned_step), step.op, step.placed->kernel->backend.name().c_str(),
            publish(operands), operands.size(), publish(results), results.size(), keep(regions),
            regions.size(), planned.prepared.scratch_bytes}}));
      ++now_;
    }
    for (const auto& [slot, tensor, location] : plan.exports)
      frame[slot] = locate(*tensor, location);
  }

  JoinedPlan& out_;
  const Backend& chosen_;
  std::vector<Buffer> buffers_;
  std::vector<oar_planned_tensor*> published_;
  int32_t now_ = 0;
};

}  // namespace

JoinedPlan::JoinedPlan(const Routine& main, const Backend& chosen) {
  find_unplanned(main, unplanned);
  if (unplanned.empty()) Joiner(*this, chosen).join(main);
}

}  // namespace oarlock::exec
