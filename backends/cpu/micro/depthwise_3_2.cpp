#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {

template <>
const SlidingKernels<3, 2>& kernels_for<SlidingKernels<3, 2>, kIsa>() {
  return sliding_kernels<3, 2>();
}

}  // namespace oarlock::cpu
