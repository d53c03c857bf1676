// Kernels that read or write the elements that indices name.
#pragma once

#include "device/movement.hpp"
#include "device/opcode.hpp"
#include "device/sorting.hpp"

namespace oarlock::gpu {

// Each pick names a run of `run.value` neighbouring elements of a dense tensor, through `depth`
// consecutive indices.
struct Addressing {
  Source indices;
  Nest<2> picks;  // What the pick's own position adds to the address, and where its indices are.
  int depth = 0;
  int sizes[kMaxAxes] = {};
  int strides[kMaxAxes] = {};
  Divisor run;
  FaultFlag out_of_range;
};

struct Gather : Move {
  Addressing addressing;
};

// Updates are sorted by their address, so that they apply in order and without atomics.
struct Scatter {
  Addressing addressing;
  Source updates;
  Target y;  // Holds the operand already.
  Opcode how = Opcode::kIdentity;
  SortRows order;
};

void launch_gather(Stream& stream, const Gather& gather);
void launch_scatter(Stream& stream, const Scatter& scatter);

}  // namespace oarlock::gpu
