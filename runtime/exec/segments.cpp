#include "exec/segments.hpp"

#include <algorithm>
#include <map>

namespace oarlock::exec {
namespace {

// Laying out an arena takes time quadratic in a segment's length.
constexpr int32_t kMaxSegmentSteps = 2048;

bool needs_data_from(const Segment& segment, const Step& step, const Routine& routine) {
  return std::ranges::any_of(step.operands, [&](const Operand& operand) {
    if (operand.access != Access::kWhilePlanning) return false;
    const int32_t producer = routine.slots[operand.slot].producer;
    return producer >= segment.first_step && !routine.steps[producer].is_shape_arithmetic();
  });
}

void cut(Routine& routine, size_t& segment_count) {
  for (int32_t index = 0; index < std::ssize(routine.steps); ++index) {
    const Step& step = routine.steps[index];
    const bool stands_alone = step.is_dynamic || !step.regions.empty();
    const Segment* open = routine.segments.empty() ? nullptr : &routine.segments.back();
    if (!open || open->stands_alone || stands_alone ||
        index - open->first_step == kMaxSegmentSteps || needs_data_from(*open, step, routine)) {
      routine.segments.push_back(
          {segment_count++, index, index, step.first_result, 0, stands_alone});
    }
    Segment& segment = routine.segments.back();
    segment.end_step = index + 1;
    segment.end_slot = step.first_result + step.result_count;
    for (int32_t slot = step.first_result; slot < segment.end_slot; ++slot)
      routine.slots[slot].producer = index;
  }
}

uint32_t layouts_taken(const Step& step, size_t operand) {
  if (!step.placed || step.operands[operand].access == Access::kWhilePlanning) return 0;
  const uint32_t flags = step.placed->kernel->operand_flags[operand];
  return flags & OAR_TAKES_STRIDED ? OAR_TAKES_STRIDED | OAR_TAKES_PITCHED
                                   : flags & OAR_TAKES_PITCHED;
}

void note_uses(Routine& routine, int32_t segment_index) {
  Segment& segment = routine.segments[segment_index];
  std::map<int32_t, bool> imports;
  const auto note_use = [&](int32_t index, bool decides_shapes) {
    Slot& slot = routine.slots[index];
    if (slot.is_constant || index >= segment.first_slot) return;
    imports[index] |= decides_shapes;
    slot.is_exported = true;
    slot.last_segment = segment_index;
  };
  for (int32_t index = segment.first_step; index < segment.end_step; ++index) {
    const Step& step = routine.steps[index];
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const auto [slot, access] = step.operands[i];
      if (slot == kNone) continue;
      note_use(slot, access == Access::kWhilePlanning);
      if (access == Access::kShapeOnly) continue;
      routine.slots[slot].last_read = index;
      routine.slots[slot].layouts &= layouts_taken(step, i);
    }
    for (const std::vector<int32_t>& captures : step.captures) {
      for (const int32_t slot : captures) note_use(slot, false);
    }
  }
  for (const auto& [slot, decides_shapes] : imports)
    segment.imports.push_back({slot, decides_shapes});
  for (int32_t slot = segment.first_slot; slot < segment.end_slot; ++slot)
    routine.slots[slot].last_segment = segment_index;
}

}  // namespace

void cut_into_segments(Routine& routine, size_t& segment_count) {
  cut(routine, segment_count);
  for (int32_t index = 0; index < std::ssize(routine.segments); ++index) note_uses(routine, index);
  for (const int32_t result : routine.results) {
    routine.slots[result].is_exported = true;
    routine.slots[result].last_segment = kNone;
  }
  for (int32_t index = 0; index < std::ssize(routine.slots); ++index) {
    Slot& slot = routine.slots[index];
    if (slot.is_exported) slot.layouts = 0;
    if (slot.last_segment == kNone) continue;
    const bool is_variable = slot.is_exported || routine.segments[slot.last_segment].stands_alone;
    if (is_variable) routine.segments[slot.last_segment].releases.push_back(index);
  }
}

}  // namespace oarlock::exec
