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

struct StepRange {
  int32_t first = kNone;
  int32_t end = kNone;
};

// The steps whose plan depends on the elements of a region's arguments, such as a loop's counter.
// Each turn plans them anew, so the steps around them are better in other segments.
StepRange steps_planned_for_each_call(const Routine& region) {
  std::vector<bool> varies(region.slots.size());
  for (size_t i = 0; i < region.argument_count; ++i) varies[region.given[i]] = true;
  const auto is_varying = [&](const Operand& operand) {
    return operand.access == Access::kWhilePlanning && varies[operand.slot];
  };
  StepRange range;
  for (int32_t index = 0; index < std::ssize(region.steps); ++index) {
    const Step& step = region.steps[index];
    if (std::ranges::none_of(step.operands, is_varying)) continue;
    range = {range.first == kNone ? index : range.first, index + 1};
    if (step.is_shape_arithmetic())
      std::fill_n(varies.begin() + step.first_result, step.result_count, true);
  }
  return range;
}

void cut(Routine& routine, StepRange apart, size_t& segment_count) {
  for (int32_t index = 0; index < std::ssize(routine.steps); ++index) {
    const Step& step = routine.steps[index];
    const bool stands_alone = step.is_dynamic || !step.regions.empty();
    const Segment* open = routine.segments.empty() ? nullptr : &routine.segments.back();
    if (!open || open->stands_alone || stands_alone || index == apart.first || index == apart.end ||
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

void cut_into_segments(Routine& routine, bool is_region, size_t& segment_count) {
  cut(routine, is_region ? steps_planned_for_each_call(routine) : StepRange(), segment_count);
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
