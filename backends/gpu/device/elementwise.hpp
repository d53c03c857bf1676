// A formula of elementwise steps, evaluated in one sweep over memory.
#pragma once

#include "device/layout.hpp"
#include "device/opcode.hpp"

namespace oarlock::gpu {

struct Formula {
  static constexpr int kMaxInputs = 5;
  static constexpr int kMaxSteps = 16;
  static constexpr int kSlots = 8;

  // Operands and results are slots. Input i starts in slot i.
  struct Step {
    Opcode opcode = Opcode::kIdentity;
    uint8_t operands[3] = {};
    uint8_t result = 0;
    double parameters[2] = {};
  };

  // Decides what the steps are computed in.
  Element type = Element::kF32;
  int input_count = 0;
  int step_count = 0;
  Step steps[kMaxSteps];
};

struct Sweep {
  Formula formula;
  Source inputs[Formula::kMaxInputs];
  Target y;
  // The result, then the inputs.
  Nest<Formula::kMaxInputs + 1> nest;
  // Each item of the nest is four aligned f32, or one for an input whose innermost stride is 0.
  bool in_quads = false;
  FaultFlag divided_by_zero;
};

void launch_sweep(Stream& stream, const Sweep& sweep);

}  // namespace oarlock::gpu
