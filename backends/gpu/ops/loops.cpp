#include "ops/loops.hpp"

namespace oarlock::gpu {

static_assert(kMaxAxes == sdk::kMaxRank);

Loops::Loops(Ints dims, std::span<const Dims> strides) {
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] == 1) continue;
    Level level{dims[axis]};
    bool continues = !levels_.empty();
    for (size_t i = 0; i < strides.size(); ++i) {
      level.strides[i] = strides[i][axis];
      continues = continues && level.strides[i] == levels_.back().strides[i] * levels_.back().size;
    }
    if (continues) {
      levels_.back().size *= level.size;
    } else {
      levels_.push_back(level);
    }
  }
  if (levels_.empty()) levels_.emplace_back();
}

Loops::Level Loops::take_level(size_t index) {
  const Level level = levels_[index];
  levels_.erase(levels_.begin() + static_cast<ptrdiff_t>(index));
  if (levels_.empty()) levels_.emplace_back();
  return level;
}

void Loops::constrain(Alignment& alignment, size_t tensor) const {
  alignment.elements(levels_[0].strides[tensor] == 1 ? levels_[0].size : 1);
  for (size_t i = 1; i < levels_.size(); ++i) alignment.elements(levels_[i].strides[tensor]);
}

void Loops::group(int factor) {
  levels_[0].size /= factor;
  for (int64_t& stride : levels_[0].strides) stride *= factor;
}

void Loops::rescale(int factor) {
  for (Level& level : levels_) {
    for (int64_t& stride : level.strides) stride /= factor;
  }
}

}  // namespace oarlock::gpu
