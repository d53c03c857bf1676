// The arguments of tensor functions that can be given in several forms.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <vector>

#include "oarlock/tensor.hpp"

namespace oarlock {

// May also be neither, as for an argument that is left out.
class TensorOrNumber {
 public:
  TensorOrNumber() = default;
  TensorOrNumber(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::integral T>
  TensorOrNumber(T value)
      : number_dtype_(std::same_as<T, bool> ? DType::kBool : DType::kI64),
        integer_(static_cast<int64_t>(value)),
        real_(static_cast<double>(value)) {}
  template <std::floating_point T>
  TensorOrNumber(T value) : number_dtype_(DType::kF64), real_(value) {}

  explicit operator bool() const { return is_number() || tensor_; }
  bool is_number() const { return number_dtype_ != DType::kNone; }
  // That of a number is kBool, kI64 or kF64.
  DType dtype() const { return is_number() ? number_dtype_ : tensor_.dtype(); }
  const Tensor& tensor() const { return tensor_; }
  int64_t integer() const { return integer_; }
  double real() const { return real_; }

 private:
  Tensor tensor_;
  DType number_dtype_ = DType::kNone;
  int64_t integer_ = 0;
  double real_ = 0;
};

// Sizes or axes: one integer, a list of integers and one-element tensors, or an integer tensor.
class OARLOCK_API IntList {
 public:
  IntList() = default;
  template <std::integral T>
  IntList(T value) : values_{static_cast<int64_t>(value)}, is_single_(true) {}
  IntList(Shape values) : values_(std::move(values)) {}
  IntList(std::initializer_list<TensorOrNumber> items) : IntList(std::vector(items)) {}
  IntList(const std::vector<TensorOrNumber>& items);
  IntList(const Tensor& tensor);

  // Whether it was given as one integer, not as a list.
  bool is_single() const { return is_single_; }
  bool empty() const { return values_.empty() && !traced_; }
  // Fails if they are known only when a traced program runs.
  const Shape& values() const;
  // The list as a tensor if that is so; otherwise no tensor.
  const Tensor& traced() const { return traced_; }

 private:
  Shape values_;
  Tensor traced_;
  bool is_single_ = false;
};

// One size for every side, one for each axis, one for each side, or "SAME" or "VALID".
struct Padding {
  Padding(int64_t size) : sizes{size} {}
  Padding(int size) : sizes{size} {}
  Padding(Shape list) : sizes(std::move(list)) {}
  Padding(std::initializer_list<int64_t> list) : sizes(list) {}
  Padding(const char* name) : algorithm(name) {}

  Shape sizes;
  std::string algorithm;
};

// In Python these are separate arguments.
using VariadicTensors = std::vector<Tensor>;

}  // namespace oarlock
