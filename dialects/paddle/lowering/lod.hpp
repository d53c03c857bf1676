// LoD, the row offsets at which a tensor's sequences start. While a program is lowered, a tensor
// carries its offsets through `paddle.with_lod`; afterwards they are ordinary tensors.
#pragma once

#include "lowering/arrange.hpp"

namespace oarlock::paddle {

Value with_lod(Value x, Value offsets);
// The offsets of `x`, or of the first tensor of a vec that has them; otherwise null.
Value find_offsets(Value x);
// A program that needs offsets which `x` lacks is refused after lowering.
Value offsets_of(Value x);
Value offsets_from_lengths(Value lengths);
Value lengths_from_offsets(Value offsets);

// Where each row of a tensor lies in its sequence. All are 1-D i64 tensors.
struct Sequences {
  Sequences(Value offsets, const Size& rows);
  explicit Sequences(Value x) : Sequences(offsets_of(x), dim(x, 0)) {}

  // Counts positions from each sequence's end.
  Sequences reversed() const;
  Size longest() const;
  // [rows, ...] to [sequences, steps, ...] and back.
  Value pad(Value x, const Size& steps, Value fill) const;
  Value unpad(Value padded) const;

  Value offsets;
  Value lengths;   // Of each sequence.
  Value sequence;  // Of each row.
  Value position;  // Of each row.
};

}  // namespace oarlock::paddle
