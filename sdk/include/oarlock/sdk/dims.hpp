// Short lists of integers that never allocate: shapes, strides, axes and pads.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "oarlock/sdk/error.hpp"

namespace oarlock::sdk {

inline constexpr int64_t kUnknownDim = OAR_UNKNOWN_DIM;
inline constexpr int64_t kUnknownElement = OAR_UNKNOWN_ELEMENT;
inline constexpr size_t kMaxRank = 12;

inline bool equal(Ints a, Ints b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

class Dims {
 public:
  // Two for each axis, as pads need.
  static constexpr size_t kCapacity = 2 * kMaxRank;

  Dims() = default;
  Dims(Ints values) { append(values); }
  Dims(std::initializer_list<int64_t> values) { append({values.begin(), values.size()}); }
  static Dims filled(size_t count, int64_t value) {
    Dims dims;
    while (dims.size() < count) dims.push_back(value);
    return dims;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return values_; }
  const int64_t* data() const { return values_; }
  int64_t* begin() { return values_; }
  int64_t* end() { return values_ + size_; }
  const int64_t* begin() const { return values_; }
  const int64_t* end() const { return values_ + size_; }
  int64_t& operator[](size_t index) { return values_[index]; }
  int64_t operator[](size_t index) const { return values_[index]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }

  void push_back(int64_t value) {
    if (size_ == kCapacity) [[unlikely]] {
      fail("a list of dimensions or axes is too long: the limit on rank is ", kMaxRank);
    }
    values_[size_++] = value;
  }
  void pop_back() { --size_; }
  void append(Ints values) {
    for (const int64_t value : values) push_back(value);
  }
  void insert(size_t index, int64_t value) {
    push_back(value);
    for (size_t i = size_ - 1; i > index; --i) values_[i] = values_[i - 1];
    values_[index] = value;
  }
  void erase(size_t index) {
    for (--size_; index < size_; ++index) values_[index] = values_[index + 1];
  }

  friend bool operator==(const Dims& a, const Dims& b) { return equal(a, b); }

 private:
  size_t size_ = 0;
  int64_t values_[kCapacity];
};

// kUnknownDim if a dimension is unknown and none is zero. Fails on overflow.
inline int64_t element_count(Ints dims) {
  int64_t count = 1;
  bool unknown = false;
  for (const int64_t dim : dims) {
    unknown |= dim < 0;
    if (dim >= 0 && __builtin_mul_overflow(count, dim, &count)) {
      fail("the shape ", AsShape{dims}, " is too large");
    }
  }
  return unknown && count != 0 ? kUnknownDim : count;
}

inline Dims dense_strides(Ints dims) {
  Dims strides = Dims::filled(dims.size(), 1);
  for (size_t axis = dims.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  }
  return strides;
}

}  // namespace oarlock::sdk
