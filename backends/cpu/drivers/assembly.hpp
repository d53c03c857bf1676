// Operators that put their result together from parts, in place where they can.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Concat {
  int64_t axis;
};

struct UpdateSlice {
  sdk::Dims axes;
};

struct Tile {};

std::unique_ptr<sdk::Kernel> make_kernel(const Concat& op);
std::unique_ptr<sdk::Kernel> make_kernel(const UpdateSlice& op);
std::unique_ptr<sdk::Kernel> make_kernel(const Tile& op);

}  // namespace oarlock::cpu
