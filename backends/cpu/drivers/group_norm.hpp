// tensor.group_norm.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct GroupNorm {
  int64_t groups;
  double epsilon;
};

std::unique_ptr<sdk::Kernel> make_kernel(const GroupNorm& op);

}  // namespace oarlock::cpu
