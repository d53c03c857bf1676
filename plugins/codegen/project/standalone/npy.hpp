// NumPy's array files, for the sample program. Both functions throw std::runtime_error.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npy {

struct Array {
  std::string dtype;  // NumPy's code, such as "f4".
  std::vector<int64_t> dims;
  std::vector<char> bytes;
};

// As "f4(1, 3, )".
std::string describe(const Array& array);
// Takes little-endian arrays in C's order.
Array read(const std::string& path);
// Leaves either the old file or the whole new one.
void write(const std::string& path, const Array& array);

}  // namespace npy
