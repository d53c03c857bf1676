// tensor.pad.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Pad {
  std::string_view mode;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Pad& op);

}  // namespace oarlock::cpu
