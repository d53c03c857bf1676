#include "micro/depthwise_strips.hpp"

namespace oarlock::cpu {

template <>
const SlidingKernels<5, 1>& kernels_for<SlidingKernels<5, 1>, kIsa>() {
  return sliding_kernels<5, 1>();
}

}  // namespace oarlock::cpu
