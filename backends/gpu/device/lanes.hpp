// Kernels that work along some axes of a tensor. A lane is the elements that differ only on those
// axes, and each lane has a team of threads.
#pragma once

#include "device/layout.hpp"
#include "device/opcode.hpp"

namespace oarlock::gpu {

struct Lanes {
  Source x;
  Target y;
  // Both walk x, y, and the parameters of a norm.
  Nest<3> across, along;
  Team team;

  int64_t blocks() const { return divide_up(across.count, team.jobs_per_block()); }
};

struct Reduction : Lanes {
  Opcode how = Opcode::kAdd;
  double initial = 0;
  int divisor = 1;
  // With several, that many teams share a lane and write their totals side by side.
  int splits = 1;
};

struct Search : Lanes {
  bool wants_greatest = false;
};

// With one axis along.
struct Scan : Lanes {
  Opcode how = Opcode::kAdd;
  bool is_exclusive = false;
  bool is_reversed = false;
};

struct Softmax : Lanes {
  bool is_log = false;
};

struct Normalisation : Lanes {
  Source scale, bias;
  double epsilon = 0;
};

void launch_reduction(Stream& stream, const Reduction& reduction);
void launch_search(Stream& stream, const Search& search);
void launch_scan(Stream& stream, const Scan& scan);
void launch_softmax(Stream& stream, const Softmax& softmax);
void launch_normalisation(Stream& stream, const Normalisation& normalisation);

}  // namespace oarlock::gpu
