// One kernel for every elementwise operator, alone or fused into cpu.elementwise.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Elementwise {
  std::vector<DType> inputs;
  std::string steps;  // The text of a chain.
};

std::unique_ptr<sdk::Kernel> make_kernel(const Elementwise& op);

}  // namespace oarlock::cpu
