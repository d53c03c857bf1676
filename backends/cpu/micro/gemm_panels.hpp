// The layout of a packed matrix: panels side by side, each holding its columns for every depth.
#pragma once

#include "micro/simd.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

inline constexpr int kMaxPanelVectors = kRegisters == 32 ? 4 : 3;

// Panels differ in width by one vector at most, so that no narrow, slow one is left over.
class Panels {
 public:
  explicit Panels(int64_t columns) : vectors_((columns + kLanes - 1) / kLanes) {
    count_ = (vectors_ + kMaxPanelVectors - 1) / kMaxPanelVectors;
    // An even count shares out better among threads.
    if (count_ > 1) count_ += count_ % 2;
  }

  int64_t count() const { return count_; }
  int64_t start(int64_t panel) const {
    return panel == 0 ? 0 : (panel * vectors_ + count_ - 1) / count_ * kLanes;
  }

 private:
  int64_t vectors_;
  int64_t count_;
};

void pack_panels(const float* b, int64_t depth_stride, int64_t column_stride, int64_t depth,
                 int64_t columns, float* packed);

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
