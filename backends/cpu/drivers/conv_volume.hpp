// 3-D convolution, one output plane at a time: the input planes that it reads are laid side by side
// as more channels of a 2-D convolution.
#pragma once

#include "conv/layer.hpp"
#include "drivers/weight_memory.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu::conv {

struct ConvVolume {
  Window planes;
  LayerSpec layer;  // Its input channels count every plane of the window.
  // The filter is [output, plane, row, column, channel]. Without one, they are read from the
  // operands in each run.
  LayerWeights weights;
};

std::unique_ptr<sdk::Kernel> make_kernel(const ConvVolume& op, WeightPool& pool);

}  // namespace oarlock::cpu::conv
