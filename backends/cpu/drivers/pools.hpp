// tensor.pool and tensor.adaptive_pool, which differ only in the cells that each output covers.
#pragma once

#include <memory>

#include "micro/pool.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Pool {
  std::string_view kind;
  sdk::Dims kernel, strides, dilations, pads;
  bool same;
  bool count_padding;
};

struct AdaptivePool {
  std::string_view kind;
};

// Fills in the span of each output along one spatial axis.
void cover_windows(const Pool& op, int axis, int64_t input_size, std::span<PoolSpan> spans);

std::unique_ptr<sdk::Kernel> make_kernel(const Pool& op);
std::unique_ptr<sdk::Kernel> make_kernel(const AdaptivePool& op);

}  // namespace oarlock::cpu
