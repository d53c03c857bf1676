// NumPy's file of one array.
#pragma once

#include <string>
#include <string_view>

#include "oarlock/tensor.hpp"

namespace oarlock::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Takes any byte order and Fortran order. The tensor keeps `bytes`.
Tensor parse_npy(std::string bytes);
std::string format_npy(const Tensor& tensor);

}  // namespace oarlock::cli
