// From the SDK's tensors to what kernels take.
#pragma once

#include <bit>

#include "device/image.hpp"
#include "oarlock/sdk/tensor.hpp"

namespace oarlock::gpu {

using sdk::Dims;

Element element_of(DType dtype);
// The dtype that kernels sum elements of `dtype` in.
DType computed_in(DType dtype);

struct Bounds {
  double lowest, highest;
};
// Infinite for floats.
Bounds bounds_of(DType dtype);

// Null data for an omitted operand.
Source source_of(sdk::Tensor tensor);
Target target_of(sdk::Tensor tensor);
inline const float* floats_of(sdk::Tensor tensor) {
  return tensor ? tensor.data<float>() : nullptr;
}

// Throws unless 32-bit offsets reach every element.
void check_reach(sdk::Tensor tensor);
void check_count(int64_t count, const char* what);

// The tensor's strides when it is broadcast to `rank` axes. Those of axes of size 1 are 0.
Dims strides_of(sdk::Tensor tensor, size_t rank);
inline Dims strides_of(sdk::Tensor tensor) { return strides_of(tensor, tensor.rank()); }

// While a program is built, what is unknown may still fit.
inline bool may_equal(int64_t a, int64_t b) {
  return a == b || a == sdk::kUnknownDim || b == sdk::kUnknownDim;
}
// Widens `dims`, which may be unknown, by NumPy's rule.
void broadcast_into(Dims& dims, Ints other);

// Both take lists for [images, spatial..., channels] with up to three spatial axes.
ImageStrides image_strides(Ints strides);
PixelGrid pixel_grid(Ints dims);
// Where such an image's own spatial axes start among a kernel's three.
inline int first_spatial_axis(size_t rank) { return kSpatialAxes + 2 - static_cast<int>(rank); }

// The widest access, of up to 16 bytes, that some addresses and distances all allow.
class Alignment {
 public:
  explicit Alignment(size_t element_bytes = sizeof(float)) : element_bytes_(element_bytes) {}

  Alignment& address(const void* data) {
    bits_ |= reinterpret_cast<uintptr_t>(data);
    return *this;
  }
  Alignment& elements(int64_t count) {
    bits_ |= static_cast<uint64_t>(count) * element_bytes_;
    return *this;
  }
  // Its start and each of its pixels.
  Alignment& image(const void* data, const ImageStrides& strides);

  int bytes() const { return 1 << std::countr_zero(bits_); }
  // The elements that one access moves.
  int factor() const { return greater(bytes() / static_cast<int>(element_bytes_), 1); }
  int unit_bytes() const { return factor() * static_cast<int>(element_bytes_); }
  bool allows_quads() const { return bytes() == kWidest; }

 private:
  static constexpr int kWidest = 16;

  uint64_t element_bytes_;
  uint64_t bits_ = kWidest;
};

}  // namespace oarlock::gpu
