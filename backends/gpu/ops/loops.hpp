// Nested loops over several tensors, with as few levels as their strides allow.
#pragma once

#include <vector>

#include "ops/tensors.hpp"

namespace oarlock::gpu {

class Loops {
 public:
  static constexpr size_t kMaxTensors = 6;

  struct Level {
    int64_t size = 1;
    int64_t strides[kMaxTensors] = {};
  };

  // One list of strides for each tensor. Further entries than `dims` has are ignored.
  Loops(Ints dims, std::span<const Dims> strides);
  Loops(Ints dims, std::initializer_list<Dims> strides)
      : Loops(dims, std::span(strides.begin(), strides.size())) {}

  // Innermost first. There is always one.
  const std::vector<Level>& levels() const { return levels_; }
  Level take_level(size_t index);

  // Adds the innermost size, and the tensor's outer strides.
  void constrain(Alignment& alignment, size_t tensor) const;
  // Takes `factor` innermost elements to an item.
  void group(int factor);
  // Counts offsets in units of `factor` elements.
  void rescale(int factor);

  template <int kTensors>
  Nest<kTensors> nest() const {
    static_assert(kTensors <= kMaxTensors);
    Nest<kTensors> nest{.rank = static_cast<int>(levels_.size())};
    for (int axis = 0; axis < nest.rank; ++axis) {
      const Level& level = levels_[axis];
      nest.count *= static_cast<int>(level.size);
      nest.dims[axis] = Divisor(level.size);
      for (int i = 0; i < kTensors; ++i) nest.strides[axis][i] = static_cast<int>(level.strides[i]);
    }
    return nest;
  }

 private:
  std::vector<Level> levels_;
};

}  // namespace oarlock::gpu
