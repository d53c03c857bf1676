// tensor.grid_sample.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct GridSample {
  std::string_view kind;
  std::string_view padding;
  bool align_corners;
};

std::unique_ptr<sdk::Kernel> make_kernel(const GridSample& op);

}  // namespace oarlock::cpu
