// The gates of recurrent cells, for one row of a batch and one step.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

struct CellStep {
  // The input's and the state's terms with their biases: one run of `hidden` floats for each gate.
  const float* from_input;
  const float* from_state;
  int64_t hidden;
  float* h;
  float* c;
  float* y;  // Gets a copy of the new h.
};

struct RecurrentKernels {
  using Cell = void (*)(const CellStep& step);
  Cell lstm;
  Cell gru;
  Cell tanh;
  Cell relu;
};

}  // namespace oarlock::cpu
