// Tensors in .npy and .npz files. Errors name the file.
#pragma once

#include <string>

#include "oarlock/session.hpp"

namespace oarlock::cli {

Tensor read_array(const std::string& path);
NamedTensors read_arrays(const std::string& path);
// A .npy file of the only tensor if the path ends so, else a .npz archive.
void write_arrays(const std::string& path, const NamedTensors& tensors);

}  // namespace oarlock::cli
