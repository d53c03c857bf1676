// Making up inputs, and comparing results.
#pragma once

#include "sample.hpp"

namespace oarlock::conformance {

// Its memory is read-only and ends at an unmapped page, so a kernel that writes to it or reads past
// it crashes. Drawn floats have no more than `precision_bits`, so that a device does not round
// them.
Tensor make_tensor(const Operand& operand, uint32_t seed, int precision_bits);

// How they differ, or nothing. Floats may be off by a share of the largest magnitude, or of 1 if
// that is more. The share follows from the precision of the dtype and of the device.
std::string difference(const Tensor& got, const Tensor& want, int precision_bits);

}  // namespace oarlock::conformance
