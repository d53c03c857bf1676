// tensor.resize.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Resize {
  std::string_view kind;
  std::string_view coordinates;
  std::vector<double> scales;
  std::string_view rounding;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Resize& op);

}  // namespace oarlock::cpu
