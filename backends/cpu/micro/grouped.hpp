// Convolution in groups of 2, 4 or 8 channels, several of which share a vector.
//
// Each input lane keeps one sum for each output of its group: in sum `j`, the term of channel `i`
// for channel `i ^ j`. The lanes cross only once, after the last tap.
#pragma once

#include <cstdint>

#include "micro/isa.hpp"

namespace oarlock::cpu {

struct GroupedBlock {
  const float* const* inputs;  // For each pixel, that of each tap. Padding points at zeros.
  float* const* outputs;
  int64_t pixels;
  int64_t taps;
  int64_t channels;
  int64_t group;  // Fewer than the lanes.
  // For each vector of channels: the bias, then for each tap a vector for each sum.
  const float* weights;
};

struct GroupedKernels {
  int64_t lanes;
  void (*convolve)(const GroupedBlock& block);
};

}  // namespace oarlock::cpu
