// An array in the memory of the host or of a device, which can take part in a backward graph.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "oarlock/error.hpp"
#include "oarlock/sdk/dtype.hpp"

namespace oarlock {

using Shape = std::vector<int64_t>;

// Where a tensor's memory is, and which backend computes on it.
struct Device {
  int32_t type = 1;  // DLPack's: 1 is the host, 2 CUDA, 10 ROCm and 12 any other.
  int32_t index = 0;
  // Lives for ever. Null stands for `cpu`, or on a device for the only backend of that type.
  const char* backend = nullptr;

  bool is_host() const { return type == 1; }
  // As in "cpu" or "cuda:1".
  OARLOCK_API std::string name() const;
};

class GradNode;    // In oarlock/autograd.hpp.
class HookHandle;  // In oarlock/autograd.hpp.

// A handle: copies are the same tensor, and a const one can be changed. Threads may read one
// tensor at once.
class OARLOCK_API Tensor {
 public:
  struct State;

  // No tensor, as for an argument that is left out. Its dtype is kNone.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<State> state) : state_(std::move(state)) {}
  // Dense and uninitialised.
  static Tensor empty(DType dtype, const Shape& shape);
  // Uses the caller's memory, which `owner` may keep alive. Strides count elements; none means
  // dense.
  static Tensor borrow(const void* data, DType dtype, const Shape& shape, const Shape& strides = {},
                       std::shared_ptr<const void> owner = {}, Device device = {});

  explicit operator bool() const { return state_ != nullptr; }
  const std::shared_ptr<State>& state() const { return state_; }

  DType dtype() const;
  // While a function is traced, -1 stands for a dynamic dimension.
  const Shape& shape() const;
  const Shape& strides() const;
  int64_t ndim() const { return std::ssize(shape()); }
  int64_t size() const;
  size_t bytes() const { return static_cast<size_t>(size()) * size_of(dtype()); }
  Device device() const;
  // An address on the tensor's device.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(address());
  }
  // The only element.
  template <class T = double>
  T item() const {
    return is_float(dtype()) ? static_cast<T>(float_item()) : static_cast<T>(integer_item());
  }
  // Whether it stands for a value of a traced function, and so has no elements.
  bool is_traced() const;

  // Names a parameter in traced programs and in pictures. Empty unless it is set.
  const std::string& name() const;
  void set_name(std::string name) const;

  // This tensor if it is dense and aligned to its element, else such a copy.
  Tensor contiguous() const;
  // This tensor if it is on that device, else a copy, through which gradients flow.
  Tensor to(std::string_view device) const;

  // Overwrites the elements with those of a tensor of this dtype and shape, unseen by autograd.
  void set_value(const Tensor& value) const;
  // An operation in place: this tensor takes the elements and the history of `compute(*this)`.
  void update(const std::function<Tensor(const Tensor&)>& compute) const;
  // How often the elements have been changed by those two, through any tensor that shares them.
  uint32_t inplace_version() const;

  // True for a new tensor. A result needs gradients if an operand does.
  bool stop_gradient() const;
  void set_stop_gradient(bool stop) const;
  bool is_leaf() const;
  // Shares the elements, but not the history.
  Tensor detach() const;
  // Adds to the `grad` of every leaf that needs it. Without `grad_tensor`, it starts from ones.
  void backward(const Tensor& grad_tensor = {}, bool retain_graph = false) const;
  // No tensor until `backward` has reached it.
  Tensor grad() const;
  void set_grad(const Tensor& gradient) const;
  void clear_grad(bool set_to_zero = true) const;
  GradNode grad_fn() const;
  // `hook` gets this tensor's whole gradient. If it gives a tensor, that replaces the gradient.
  HookHandle register_hook(std::function<Tensor(const Tensor&)> hook) const;
  // Lets a tensor that is not a leaf keep its `grad`.
  void retain_grads() const;

 private:
  void* address() const;
  double float_item() const;
  int64_t integer_item() const;

  std::shared_ptr<State> state_;
};

// A copy of the values, as a vector unless a shape is given.
template <class T>
Tensor to_tensor(const std::vector<T>& values, const Shape& shape) {
  Tensor tensor = Tensor::empty(kDTypeOf<T>, shape);
  if (tensor.size() != std::ssize(values))
    throw Error(ErrorCode::kInvalid, "to_tensor: the values do not fill the shape");
  T* element = tensor.data<T>();
  for (const T value : values) *element++ = value;
  return tensor;
}
template <class T>
Tensor to_tensor(const std::vector<T>& values) {
  return to_tensor(values, {std::ssize(values)});
}

struct TensorInfo {
  std::string name;
  DType dtype;
  Shape shape;  // -1 where it is unknown.
};

// The dtypes of operands do not go together.
class OARLOCK_API DTypeError : public Error {
 public:
  explicit DTypeError(const std::string& message) : Error(ErrorCode::kInvalid, message) {}
};

}  // namespace oarlock
