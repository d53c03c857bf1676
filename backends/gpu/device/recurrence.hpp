// The part of a recurrent layer that goes step by step. All tensors are dense.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

enum class Cell { kLstm, kGru, kTanh, kRelu };

struct Recurrence {
  Cell cell = Cell::kTanh;
  bool is_reversed = false;
  int steps = 0, batch = 0, hidden = 0, gates = 1;
  Source weights, input_bias, hidden_bias, h0, c0, lengths;
  Target y, h, c;
  // These two hold doubles for f64, and otherwise floats.
  const void* projected =
      nullptr;            // The inputs times their weights: [steps, batch, gates, hidden].
  void* state = nullptr;  // [batch, 3, hidden]: h of even steps, h of odd steps, and c.
  FaultFlag bad_length;
};

void launch_recurrence(Stream& stream, const Recurrence& recurrence);

}  // namespace oarlock::gpu
