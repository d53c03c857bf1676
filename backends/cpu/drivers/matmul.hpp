// tensor.matmul on operands that change from run to run, with any strides.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Matmul {
  bool transpose_a;
  bool transpose_b;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Matmul& op);

}  // namespace oarlock::cpu
