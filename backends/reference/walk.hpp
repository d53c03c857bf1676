// Ways through the elements of tensors.
#pragma once

#include <vector>

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::reference {

using namespace sdk;

// The strides with which a dense tensor of these dimensions is read as one of a higher rank.
Dims broadcast_strides(Ints dims, size_t rank);

// Visits the positions of a shape in order, a row at a time, and follows them in several tensors,
// each with strides of its own. Rows are as long as the strides allow.
//
//   for (Rows rows(dims, {x_strides}); rows; ++rows)
//     for (int64_t i = 0; i < rows.length(); ++i) y[rows.first() + i] = x[rows.at(0, i)];
class Rows {
 public:
  Rows(Ints dims, std::initializer_list<Dims> strides);

  explicit operator bool() const { return first_ < count_; }
  void operator++();

  int64_t length() const { return length_; }
  // The number of positions before this row.
  int64_t first() const { return first_; }
  int64_t step(size_t tensor) const { return steps_[tensor]; }
  int64_t at(size_t tensor, int64_t i) const { return offsets_[tensor] + i * steps_[tensor]; }

 private:
  static constexpr size_t kMaxTensors = 3;
  struct Axis {
    int64_t size;
    int64_t index;
    int64_t strides[kMaxTensors];
  };

  std::vector<Axis> outer_;  // Innermost first.
  int64_t count_;
  int64_t first_ = 0;
  int64_t length_ = 1;
  int64_t steps_[kMaxTensors] = {};
  int64_t offsets_[kMaxTensors] = {};
};

// Where a dense tensor has the element that broadcasts to this position of `target`.
int64_t broadcast_offset(Ints dims, Ints target, int64_t position);

// The lines of a dense tensor that run along one axis.
class Lanes {
 public:
  Lanes(Tensor x, int64_t axis)
      : length_(x.dim(axis)),
        stride_(element_count(x.dims().subspan(axis + 1))),
        count_(element_count(x.dims().first(axis)) * stride_) {}

  int64_t count() const { return count_; }
  int64_t length() const { return length_; }
  int64_t at(int64_t lane, int64_t i) const {
    return lane / stride_ * length_ * stride_ + lane % stride_ + i * stride_;
  }

 private:
  int64_t length_;
  int64_t stride_;
  int64_t count_;
};

// Copies the elements at every position of `dims`. Strides count elements.
void copy_strided(Ints dims, size_t element_size, const std::byte* from, const Dims& from_strides,
                  std::byte* to, const Dims& to_strides);

}  // namespace oarlock::reference
