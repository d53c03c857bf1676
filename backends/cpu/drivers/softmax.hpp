// tensor.softmax.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Softmax {
  int64_t axis;
  bool log;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Softmax& op);

}  // namespace oarlock::cpu
