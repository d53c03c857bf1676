// tensor.gather, which is also how embeddings are looked up.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Gather {
  int64_t axis;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Gather& op);

}  // namespace oarlock::cpu
