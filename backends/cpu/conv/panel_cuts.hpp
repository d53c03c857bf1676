// The panels of a packed matrix, as the pieces that a layer's channels can be cut into.
#pragma once

#include <vector>

#include "conv/geometry.hpp"
#include "micro/gemm.hpp"

namespace oarlock::cpu::conv {

class PanelCuts {
 public:
  PanelCuts(const GemmKernels& gemm, int64_t columns) {
    for (int64_t panel = 0; panel <= gemm.panel_count(columns); ++panel) {
      starts_.push_back(gemm.panel_start(columns, panel));
    }
  }

  int64_t count() const { return std::ssize(starts_) - 1; }
  int64_t start(int64_t panel) const { return starts_[panel]; }
  PanelRange panels_of(Span channels) const { return {at(channels.begin), at(channels.end)}; }

 private:
  int64_t at(int64_t channel) const {
    return std::lower_bound(starts_.begin(), starts_.end(), channel) - starts_.begin();
  }

  std::vector<int64_t> starts_;
};

}  // namespace oarlock::cpu::conv
