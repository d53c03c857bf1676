// cpu.factored_conv: a convolution of a sum of images that are smaller, or have fewer channels,
// than the sum itself.
//
// A convolution is linear, and so are repeating pixels, a 1x1 convolution and a channel gate. So
// each term can meet the filter's taps at its own size, in one matrix product, and only the
// products are spread over the output. For an image enlarged 4 times that is 16 times less work.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu {

inline constexpr const char* kFactoredConv = "cpu.factored_conv";

// Each term has these operands, one after another.
enum TermOperand : size_t { kTermImage, kTermWeights, kTermBias, kTermOperands };

inline constexpr int64_t kMaxFactoredTaps = 9;  // Along one axis.

void add_factored_conv_op(sdk::Registrar& registrar);
void add_factored_conv_kernel(sdk::Registrar& registrar);
void add_factoring_pass(sdk::Registrar& registrar);

}  // namespace oarlock::cpu
