#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {

template <>
const SlidingKernels<5, 2>& kernels_for<SlidingKernels<5, 2>, kIsa>() {
  return sliding_kernels<5, 2>();
}

}  // namespace oarlock::cpu
