// NumPy's file of one array.
#pragma once

#include <string>

#include "oarlock/tensor.hpp"

namespace oarlock::cli {

// Takes any byte order and Fortran order. The tensor keeps `bytes`.
Tensor parse_npy(std::string bytes);
std::string format_npy(const Tensor& tensor);

}  // namespace oarlock::cli
