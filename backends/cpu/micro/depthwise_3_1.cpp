#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {

template <>
const SlidingKernels<3, 1>& kernels_for<SlidingKernels<3, 1>, kIsa>() {
  return sliding_kernels<3, 1>();
}

}  // namespace oarlock::cpu
