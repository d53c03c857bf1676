// An array. Copies share the elements.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "oarlock/error.hpp"
#include "oarlock/sdk/dtype.hpp"

namespace oarlock {

using Shape = std::vector<int64_t>;

// Where a tensor's memory is.
struct Device {
  int32_t type = 1;  // DLPack's: 1 is the host, 2 CUDA, 10 ROCm and 12 any other.
  int32_t index = 0;
  const char* backend = nullptr;  // The one that allocated it, if any did. Lives for ever.
  bool is_host() const { return type == 1; }
};

class OARLOCK_API Tensor {
 public:
  Tensor() = default;
  // Dense and uninitialised.
  static Tensor empty(DType dtype, const Shape& shape);
  // Uses the caller's memory, which `owner` may keep alive. Strides count elements; none means
  // dense.
  static Tensor borrow(const void* data, DType dtype, const Shape& shape, const Shape& strides = {},
                       std::shared_ptr<const void> owner = {}, Device device = {});

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  Device device() const { return device_; }
  int64_t size() const;
  size_t bytes() const { return static_cast<size_t>(size()) * size_of(dtype_); }
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

  // This tensor if it is dense and aligned to its element, else such a copy.
  Tensor contiguous() const;

 private:
  DType dtype_ = DType::kNone;
  Shape shape_;
  Shape strides_;
  Device device_;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

struct TensorInfo {
  std::string name;
  DType dtype;
  Shape shape;  // -1 where it is unknown.
};

}  // namespace oarlock
