// Run-time values: a borrowed view of a tensor, and a variable that owns one.
#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "oarlock/sdk/dims.hpp"
#include "oarlock/sdk/half.hpp"

namespace oarlock::sdk {

// Points at the host's description, so it is as cheap to copy as a pointer.
class Tensor {
 public:
  Tensor(const oar_tensor* abi) : abi_(abi) {}

  // False for an omitted operand.
  explicit operator bool() const { return abi_ && abi_->dtype.bits != 0; }
  const oar_tensor* abi() const { return abi_; }

  DType dtype() const { return from_abi(abi_->dtype); }
  size_t rank() const { return static_cast<size_t>(abi_->rank); }
  Ints dims() const { return {abi_->shape, rank()}; }
  Ints strides() const { return {abi_->strides, rank()}; }
  // A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return abi_->shape[axis < 0 ? axis + abi_->rank : axis]; }
  int64_t stride(int64_t axis) const { return abi_->strides[axis < 0 ? axis + abi_->rank : axis]; }
  int64_t count() const { return element_count(dims()); }
  size_t bytes() const { return static_cast<size_t>(count()) * size_of(dtype()); }

  template <class T = void>
  T* data() const {
    return static_cast<T*>(abi_->data);
  }

  // The stride of an axis of size 1 is arbitrary, here and everywhere.
  bool is_dense() const {
    int64_t expected = 1;
    for (size_t axis = rank(); axis-- > 0; expected *= abi_->shape[axis]) {
      if (abi_->shape[axis] != 1 && abi_->strides[axis] != expected) return count() == 0;
    }
    return true;
  }
  // Of a dense or pitched tensor: the elements from one row of the last axis to the next.
  int64_t pitch() const {
    for (int64_t axis = abi_->rank - 2; axis >= 0; --axis) {
      if (abi_->shape[axis] != 1) return abi_->strides[axis];
    }
    return rank() == 0 ? 1 : dim(-1);
  }

  // An element of a dense tensor of any real dtype. Slow: for attributes in disguise.
  template <class T>
  T element(int64_t index) const {
    switch (dtype()) {
      case DType::kF32:
        return static_cast<T>(data<float>()[index]);
      case DType::kF64:
        return static_cast<T>(data<double>()[index]);
      case DType::kF16:
        return static_cast<T>(f16_to_float(data<uint16_t>()[index]));
      case DType::kBF16:
        return static_cast<T>(bf16_to_float(data<uint16_t>()[index]));
      case DType::kI64:
        return static_cast<T>(data<int64_t>()[index]);
      case DType::kI32:
        return static_cast<T>(data<int32_t>()[index]);
      case DType::kI16:
        return static_cast<T>(data<int16_t>()[index]);
      case DType::kI8:
        return static_cast<T>(data<int8_t>()[index]);
      case DType::kU64:
        return static_cast<T>(data<uint64_t>()[index]);
      case DType::kU32:
        return static_cast<T>(data<uint32_t>()[index]);
      case DType::kU16:
        return static_cast<T>(data<uint16_t>()[index]);
      case DType::kU8:
        return static_cast<T>(data<uint8_t>()[index]);
      case DType::kBool:
        return static_cast<T>(data<uint8_t>()[index] != 0);
      default:
        fail("expected real numbers, got ", dtype());
    }
  }
  // The elements of a small dense tensor.
  Dims ints() const {
    Dims values;
    for (int64_t i = 0, n = count(); i < n; ++i) values.push_back(element<int64_t>(i));
    return values;
  }

 private:
  const oar_tensor* abi_;
};

inline void append_text(std::string& out, Tensor tensor) {
  out += cat(tensor.dtype(), AsShape{tensor.dims()});
}

// A counted reference to a dense tensor, a list or an object. May be null.
class Variable {
 public:
  Variable() = default;
  Variable(const Variable& other) : Variable(share(other.abi_)) {}
  Variable(Variable&& other) noexcept : abi_(other.release()) {}
  Variable& operator=(Variable other) noexcept {
    std::swap(abi_, other.abi_);
    return *this;
  }
  ~Variable() {
    if (abi_) host->base->variable_release(abi_);
  }

  static Variable adopt(oar_variable* owned) {
    Variable variable;
    variable.abi_ = owned;
    return variable;
  }
  static Variable share(oar_variable* borrowed) {
    if (borrowed) host->base->variable_retain(borrowed);
    return adopt(borrowed);
  }

  // Uninitialised.
  static Variable allocate(DType dtype, const Dims& dims) {
    Variable variable;
    check(host->base->variable_new_tensor(to_abi(dtype), to_abi(Ints(dims)), &variable.abi_));
    return variable;
  }
  static Variable copy_of(DType dtype, const Dims& dims, const void* elements) {
    Variable variable = allocate(dtype, dims);
    const Tensor tensor = variable.tensor();
    if (tensor.bytes() > 0) std::memcpy(tensor.data(), elements, tensor.bytes());
    return variable;
  }
  static Variable list(std::span<const Variable> elements) {
    Variable variable;
    check(host->base->variable_new_list(abi_array(elements), elements.size(), &variable.abi_));
    return variable;
  }

  // A new list; this one stays as it is.
  Variable appended(const Variable& element) const {
    Variable longer;
    check(host->base->variable_append(abi_, element.abi_, &longer.abi_));
    return longer;
  }

  // Part of this tensor's memory under another dtype and shape, with no copy.
  Variable view(DType dtype, const Dims& dims, size_t byte_offset = 0) const {
    Variable variable;
    check(host->base->variable_new_view(abi_, to_abi(dtype), to_abi(Ints(dims)), byte_offset,
                                        &variable.abi_));
    return variable;
  }

  explicit operator bool() const { return abi_ != nullptr; }
  oar_variable* abi() const { return abi_; }
  oar_variable* release() { return std::exchange(abi_, nullptr); }
  static oar_variable* const* abi_array(std::span<const Variable> variables) {
    return reinterpret_cast<oar_variable* const*>(variables.data());
  }

  bool is_tensor() const { return host->base->variable_kind(abi_) == OAR_VARIABLE_TENSOR; }
  bool is_list() const { return host->base->variable_kind(abi_) == OAR_VARIABLE_LIST; }
  // Both live as long as the variable.
  Tensor tensor() const { return abi_ ? host->base->variable_tensor(abi_) : nullptr; }
  std::span<const Variable> elements() const {
    size_t count = 0;
    const auto* first = host->base->variable_elements(abi_, &count);
    return {reinterpret_cast<const Variable*>(first), count};
  }
  Variable annotation() const { return share(host->base->variable_annotation(abi_)); }
  void set_annotation(const Variable& annotation) const {
    host->base->variable_set_annotation(abi_, annotation.abi_);
  }

 private:
  oar_variable* abi_ = nullptr;
};

}  // namespace oarlock::sdk
