#include "ops/tensors.hpp"

#include <cmath>

namespace oarlock::gpu {

Element element_of(DType dtype) {
  static constexpr std::pair<DType, Element> kElements[] = {
      {DType::kF32, Element::kF32},   {DType::kI64, Element::kI64}, {DType::kI32, Element::kI32},
      {DType::kBool, Element::kBool}, {DType::kF64, Element::kF64}, {DType::kF16, Element::kF16},
      {DType::kBF16, Element::kBF16}, {DType::kI8, Element::kI8},   {DType::kI16, Element::kI16},
      {DType::kU8, Element::kU8},     {DType::kU16, Element::kU16}, {DType::kU32, Element::kU32},
      {DType::kU64, Element::kU64}};
  for (const auto& [known, element] : kElements) {
    if (known == dtype) return element;
  }
  sdk::unsupported("GPU kernels do not compute with ", dtype);
}

DType computed_in(DType dtype) {
  if (!is_float(dtype)) return DType::kI64;
  return dtype == DType::kF64 ? dtype : DType::kF32;
}

Bounds bounds_of(DType dtype) {
  if (is_float(dtype)) return {-HUGE_VAL, HUGE_VAL};
  if (dtype == DType::kBool) return {0, 1};
  const double values = std::ldexp(1.0, to_abi(dtype).bits);
  if (to_abi(dtype).code == OAR_UINT) return {0, values - 1};
  return {-values / 2, values / 2 - 1};
}

Source source_of(sdk::Tensor tensor) {
  return tensor ? Source{tensor.data(), element_of(tensor.dtype())} : Source{};
}

Target target_of(sdk::Tensor tensor) { return {tensor.data(), element_of(tensor.dtype())}; }

void check_reach(sdk::Tensor tensor) {
  if (!tensor) return;
  // Kernels multiply the other dimensions of an empty tensor too.
  double count = 1, reach = 1;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    const auto dim = static_cast<double>(greater<int64_t>(tensor.dims()[axis], 1));
    count *= dim;
    reach += (dim - 1) * std::abs(static_cast<double>(tensor.strides()[axis]));
  }
  if (greater(count, reach) > kMaxElements) {
    sdk::unsupported(tensor, " spans more than the ", kMaxElements,
                     " elements that a GPU kernel can index");
  }
}

void check_count(int64_t count, const char* what) {
  if (count > kMaxElements) {
    sdk::unsupported(what, " would have ", count, " elements, and a GPU kernel can index ",
                     kMaxElements);
  }
}

Dims strides_of(sdk::Tensor tensor, size_t rank) {
  Dims strides = Dims::filled(rank - tensor.rank(), 0);
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    strides.push_back(tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis]);
  }
  return strides;
}

void broadcast_into(Dims& dims, Ints other) {
  Dims wide = dims;
  while (wide.size() < other.size()) wide.insert(0, 1);
  int64_t* dim = wide.end() - other.size();
  for (const int64_t size : other) {
    if (size != 1 && (*dim == 1 || *dim == sdk::kUnknownDim)) *dim = size;
    sdk::require(size == *dim || size == 1 || size == sdk::kUnknownDim, "cannot broadcast ",
                 AsShape{dims}, " with ", AsShape{other});
    ++dim;
  }
  dims = wide;
}

ImageStrides image_strides(Ints strides) {
  ImageStrides image{.image = static_cast<int>(strides.front()),
                     .channel = static_cast<int>(strides.back())};
  int* place = image.place + first_spatial_axis(strides.size());
  for (const int64_t stride : strides.subspan(1, strides.size() - 2)) {
    *place++ = static_cast<int>(stride);
  }
  return image;
}

PixelGrid pixel_grid(Ints dims) {
  PixelGrid grid;
  Divisor* size = grid.sizes + first_spatial_axis(dims.size());
  for (const int64_t dim : dims.subspan(1, dims.size() - 2)) *size++ = Divisor(dim);
  return grid;
}

Alignment& Alignment::image(const void* data, const ImageStrides& strides) {
  for (const int stride : strides.place) elements(stride);
  return address(data).elements(strides.image).elements(strides.channel == 1 ? 0 : 1);
}

}  // namespace oarlock::gpu
