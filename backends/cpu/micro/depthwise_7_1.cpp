#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {

template <>
const SlidingKernels<7, 1>& kernels_for<SlidingKernels<7, 1>, kIsa>() {
  return sliding_kernels<7, 1>();
}

}  // namespace oarlock::cpu
