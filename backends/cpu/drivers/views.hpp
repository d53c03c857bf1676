// Operators whose result is another way to look at their operand.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

// Also squeeze and unsqueeze.
struct Reshape {};

struct Transpose {
  sdk::Dims perm;
  bool embeds = false;  // Offers to have its operand written inside its result.
};

struct Slice {
  sdk::Dims axes;
};

struct Broadcast {};

std::unique_ptr<sdk::Kernel> make_kernel(const Reshape& op);
std::unique_ptr<sdk::Kernel> make_kernel(const Transpose& op);
std::unique_ptr<sdk::Kernel> make_kernel(const Slice& op);
std::unique_ptr<sdk::Kernel> make_kernel(const Broadcast& op);

}  // namespace oarlock::cpu
