// A placed program as lists of steps, with all that holds for every shape. It never changes.
#pragma once

#include <cstdint>
#include <vector>

#include "exec/placement.hpp"

namespace oarlock::exec {

inline constexpr int32_t kNone = -1;

// One value in one memory: a value that is copied to or from a device has a slot on each side.
struct Slot {
  const Type* type;
  bool on_device = false;
  bool is_constant = false;
  Variable constant;          // Null if every kernel has packed it.
  int32_t producer = kNone;   // A step; none for constants and for what the routine is given.
  int32_t last_read = kNone;  // The last step that reads its elements.
  int32_t last_segment = kNone;
  bool is_exported = false;  // It outlives its segment, as a dense variable.
  // The layouts that all its readers take.
  uint32_t layouts = OAR_TAKES_PITCHED | OAR_TAKES_STRIDED;
};

enum class Access : uint8_t {
  kElements,  // When the step runs.
  kWhilePlanning,
  kShapeOnly,
};

struct Operand {
  int32_t slot;  // kNone if it is omitted.
  Access access;
};

struct Routine;

struct Step {
  const Operation* op;
  const Placed* placed;  // Null for a copy between the host and the device.
  std::vector<Operand> operands;
  int32_t first_result;  // Its results have consecutive slots.
  int32_t result_count;
  bool is_dynamic = false;
  std::vector<Routine> regions;
  std::vector<std::vector<int32_t>> captures;  // For each region, the slots that it uses.

  bool is_shape_arithmetic() const { return placed && placed->is_shape_arithmetic; }
};

struct Import {
  int32_t slot;
  bool decides_shapes;  // So its elements are part of a plan's key.
};

// Steps whose shapes all follow from those of its imports, so that one plan covers them.
struct Segment {
  size_t id;  // Unique in the schedule.
  int32_t first_step;
  int32_t end_step;
  int32_t first_slot;  // The results of its steps have consecutive slots.
  int32_t end_slot;
  // One step that makes its own results or runs regions. It uses no arena, which its regions need.
  bool stands_alone = false;
  std::vector<Import> imports;
  std::vector<int32_t> releases;  // Variables that nothing after it needs.
};

// A block. It is given its arguments and then its captures; a program's arguments are its inputs.
struct Routine {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<Segment> segments;
  std::vector<int32_t> given;
  size_t argument_count = 0;
  std::vector<int32_t> results;
};

struct Schedule {
  Schedule(const Program& program, const Placements& placements, const Backend& chosen);

  Routine main;
  Routine resident;  // For a device: the same, with inputs and outputs in its memory.
  size_t segment_count = 0;
};

}  // namespace oarlock::exec
