// tensor.attention, on operands and a result of any strides.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Attention {
  double scale;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Attention& op);

}  // namespace oarlock::cpu
