// tensor.reduce and tensor.arg_reduce.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Reduce {
  std::string_view kind;
  sdk::Dims axes;

  // Whether an operand of this rank may be pitched: the axes are one run, just before the last.
  bool takes_pitched(size_t rank) const {
    const int64_t first = axes.empty() ? 0 : axes[0], count = std::ssize(axes);
    return first + count + 1 == static_cast<int64_t>(rank) &&
           (axes.empty() || axes.back() + 1 == first + count);
  }
};

struct ArgReduce {
  std::string_view kind;
  int64_t axis;
};

std::unique_ptr<sdk::Kernel> make_kernel(const Reduce& op);
std::unique_ptr<sdk::Kernel> make_kernel(const ArgReduce& op);

}  // namespace oarlock::cpu
