#include "conv_ops/weight_memory.hpp"

#include <new>

namespace oarlock::cpu::conv {

WeightMemory allocate_weights(int64_t floats) {
  static constexpr std::align_val_t kLine{64};
  return {static_cast<float*>(operator new(floats * sizeof(float), kLine)),
          [](float* memory) { operator delete(memory, kLine); }};
}

}  // namespace oarlock::cpu::conv
