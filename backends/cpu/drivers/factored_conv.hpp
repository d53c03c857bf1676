// The kernel of cpu.factored_conv.
#pragma once

#include <memory>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

// Each term has these operands, one after another.
enum TermOperand : size_t { kTermImage, kTermWeights, kTermBias, kTermOperands };

inline constexpr int64_t kMaxFactoredTaps = 9;  // Along one axis.

struct FactoredConv {
  sdk::Dims kernel;
  int64_t channels;
  std::vector<int64_t> repeats;
  double min, max;
};

std::unique_ptr<sdk::Kernel> make_kernel(const FactoredConv& op);

}  // namespace oarlock::cpu
