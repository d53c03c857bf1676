// Copies between tensors of any strides.
#pragma once

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

// Where a tensor's elements lie, counted in elements from the start of another.
struct Layout {
  sdk::Dims dims;
  sdk::Dims strides;
  int64_t offset = 0;
};

// The part of a tensor that a `slice` or an `update_slice` names.
Layout slice_layout(sdk::Tensor whole, Ints axes, sdk::Tensor starts, sdk::Tensor ends,
                    sdk::Tensor steps);

// The strides that spread `tensor` over a result of this rank.
sdk::Dims broadcast_strides(sdk::Tensor tensor, size_t rank);

struct StridedCopy {
  Ints dims;
  DType dtype;
  const void* from;
  Ints from_strides;
  void* to;
  Ints to_strides;
};

void copy_strided(const sdk::Call& call, const StridedCopy& copy);

inline char* element_address(sdk::Tensor tensor, int64_t offset) {
  return tensor.data<char>() + offset * static_cast<int64_t>(size_of(tensor.dtype()));
}

}  // namespace oarlock::cpu
