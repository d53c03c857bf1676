// Copies between any two layouts.
#pragma once

#include "ops/tensors.hpp"

namespace oarlock::gpu {

// Where some elements lie within a tensor.
struct Layout {
  Dims dims;
  Dims strides;
  int64_t offset = 0;
};

inline Layout layout_of(sdk::Tensor tensor) { return {tensor.dims(), tensor.strides()}; }
// `bounds` are the starts, the ends and the steps.
Layout sliced(sdk::Tensor tensor, Ints axes, const oar_tensor* bounds);

inline void* address_of(sdk::Tensor tensor, int64_t offset) {
  return tensor.data<std::byte>() + offset * static_cast<int64_t>(size_of(tensor.dtype()));
}

// Both layouts have the dimensions of `to`. Elements that are in place already cost no launch.
void copy_elements(Stream& stream, sdk::Tensor x, const Layout& from, sdk::Tensor y,
                   const Layout& to);
inline void copy_elements(Stream& stream, sdk::Tensor x, sdk::Tensor y) {
  copy_elements(stream, x, layout_of(x), y, layout_of(y));
}

}  // namespace oarlock::gpu
