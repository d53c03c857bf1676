#include "elements.hpp"

#include <cstring>

#include "oarlock/sdk/half.hpp"

namespace oarlock::cli {

Element element_at(const Tensor& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case DType::kBool:
      return tensor.data<uint8_t>()[index] != 0;
    case DType::kI8:
      return int64_t{tensor.data<int8_t>()[index]};
    case DType::kI16:
      return int64_t{tensor.data<int16_t>()[index]};
    case DType::kI32:
      return int64_t{tensor.data<int32_t>()[index]};
    case DType::kI64:
      return tensor.data<int64_t>()[index];
    case DType::kU8:
      return uint64_t{tensor.data<uint8_t>()[index]};
    case DType::kU16:
      return uint64_t{tensor.data<uint16_t>()[index]};
    case DType::kU32:
      return uint64_t{tensor.data<uint32_t>()[index]};
    case DType::kU64:
      return tensor.data<uint64_t>()[index];
    case DType::kF16:
      return f16_to_float(tensor.data<uint16_t>()[index]);
    case DType::kBF16:
      return bf16_to_float(tensor.data<uint16_t>()[index]);
    case DType::kF32:
      return tensor.data<float>()[index];
    case DType::kF64:
      return tensor.data<double>()[index];
    case DType::kC64:
      return std::complex<double>(tensor.data<std::complex<float>>()[index]);
    case DType::kC128:
      return tensor.data<std::complex<double>>()[index];
    default:
      throw Error(ErrorCode::kUnsupported, "the value is not a tensor of numbers");
  }
}

void set_element(const Tensor& tensor, int64_t index, float value) {
  const size_t width = size_of(tensor.dtype());
  // The machine is little-endian, so an integer's first bytes are its narrower forms.
  const auto store = [&](auto bits) {
    std::memcpy(tensor.data<char>() + index * width, &bits, width);
  };
  switch (tensor.dtype()) {
    case DType::kF16:
      return store(float_to_f16(value));
    case DType::kBF16:
      return store(float_to_bf16(value));
    case DType::kF32:
      return store(value);
    case DType::kF64:
      return store(double{value});
    case DType::kC64:
      return store(std::complex<float>(value));
    case DType::kC128:
      return store(std::complex<double>(value));
    default:
      return store(static_cast<int64_t>(value));
  }
}

}  // namespace oarlock::cli
