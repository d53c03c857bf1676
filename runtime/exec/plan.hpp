// A segment worked out for one set of shapes: every tensor's layout and place, every kernel
// prepared.
#pragma once

#include <array>
#include <vector>

#include "exec/kernel_call.hpp"
#include "exec/replay.hpp"
#include "exec/schedule.hpp"

namespace oarlock::exec {

struct Buffer {
  enum Home : uint8_t {
    kArena,
    kVariable,  // Allocated for each run, because it outlives the segment.
    kImport,
    kFixed,  // A constant, or a result of shape arithmetic.
  };

  Home home;
  bool on_device = false;
  int32_t slot = kNone;  // The one that fills it; none for scratch.
  int32_t first_step = 0;
  int32_t last_step = 0;
  size_t bytes = 0;
  size_t offset = 0;       // In its arena, or its number among the plan's variables.
  char* memory = nullptr;  // Set by each run, unless it is fixed.
};

// Where a tensor's first element lies.
struct Location {
  int32_t buffer = kNone;
  int64_t offset = 0;
};

struct PlannedStep {
  const Step* step;
  std::span<oar_tensor> operands;
  std::span<oar_tensor> results;
  Prepared prepared;
  int32_t scratch = kNone;  // A buffer.
  int32_t end_binding = 0;  // Its bindings follow those of the step before.
};

struct Plan {
  struct Binding {
    oar_tensor* tensor;
    Location location;
  };
  struct Export {
    int32_t slot;
    const oar_tensor* tensor;
    Location location;
  };

  std::vector<int64_t> key;
  Pool pool;
  std::vector<PlannedStep> steps;  // Without views, empty results and shape arithmetic.
  std::vector<Buffer> buffers;
  std::vector<Binding> bindings;
  std::vector<Export> exports;
  std::array<size_t, 2> arena_bytes{};  // On the host, and on the device.
  size_t variable_count = 0;
  size_t variable_bytes = 0;
  std::optional<Replay> replay;
};

// `frame` holds a variable for each of the segment's imports.
std::unique_ptr<Plan> make_plan(const Routine& routine, const Segment& segment,
                                std::span<const Variable> frame, const Backend& chosen,
                                size_t thread_count);

}  // namespace oarlock::exec
