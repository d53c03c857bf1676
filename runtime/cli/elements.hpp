// One element of a dense tensor, whatever its dtype.
#pragma once

#include <complex>
#include <variant>

#include "oarlock/tensor.hpp"

namespace oarlock::cli {

using Element = std::variant<bool, int64_t, uint64_t, float, double, std::complex<double>>;

Element element_at(const Tensor& tensor, int64_t index);
// Drops the fraction for an integer dtype.
void set_element(const Tensor& tensor, int64_t index, float value);

}  // namespace oarlock::cli
