// What the kernels of chains and of plain convolutions are made from.
#pragma once

#include "conv_ops/steps.hpp"
#include "drivers/conv_volume.hpp"

namespace oarlock::cpu::conv {

// `chain` points into `layers`, and into the constants of the operation.
struct DescribedChain {
  LayerList layers;
  ConvChain chain;
};

// Of a cpu.conv_chain, or of a convolution whose filter's shape is known.
DescribedChain describe_chain(sdk::Op op);
// Of a 3-D convolution whose filter's shape is known.
ConvVolume describe_volume(sdk::Op op);

}  // namespace oarlock::cpu::conv
