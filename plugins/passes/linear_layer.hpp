// Convolutions and matrix products whose weights are f32 constants.
#pragma once

#include "affine.hpp"

namespace oarlock::passes {

// Whether `op` is a conv or a conv_transpose with a constant filter and bias.
bool has_constant_filter(Op op);

// A conv of that kind with one group.
bool is_dense_conv(Op op);

// Whether some output of a conv or a conv_transpose lacks taps that others have.
bool has_border(Op conv);

// A conv whose every output reads the input pixel at its own place, and no other.
bool is_pointwise(Op conv);

// A matmul of rows with a constant matrix.
bool has_constant_matrix(Op op);

// The bias of a conv or a conv_transpose; zeros if it has none.
std::vector<double> bias_of(Op conv);

// Null if every entry is zero.
Value bias_constant(Builder& b, const std::vector<double>& bias);

// The elements last as long as the constant.
inline const float* floats_of(Value constant) { return constant.constant().tensor().data<float>(); }

// Where to write new elements for a constant: over the old ones if nothing else reads them.
struct WeightUpdate {
  WeightUpdate(Builder& b, Value old);

  const float* from;
  float* to;
  Value value;
};

}  // namespace oarlock::passes
