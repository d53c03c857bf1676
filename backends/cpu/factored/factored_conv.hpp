// cpu.factored_conv: a convolution of a sum of images that are smaller, or have fewer channels,
// than the sum itself.
//
// A convolution is linear, and so are repeating pixels, a 1x1 convolution and a channel gate. So
// each term can meet the filter's taps at its own size, in one matrix product, and only the
// products are spread over the output. For an image enlarged 4 times that is 16 times less work.
#pragma once

#include "drivers/factored_conv.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::cpu {

inline constexpr const char* kFactoredConv = "cpu.factored_conv";

void add_factored_conv_op(sdk::Registrar& registrar);
void add_factoring_pass(sdk::Registrar& registrar);

}  // namespace oarlock::cpu
