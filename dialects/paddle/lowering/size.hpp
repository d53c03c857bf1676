// Arithmetic on dimensions, done at once where they are known and emitted where they are not.
#pragma once

#include <vector>

#include "lowering/expression.hpp"

namespace oarlock::paddle {

class Size {
 public:
  Size(std::integral auto number) : number_(static_cast<int64_t>(number)) {}
  // From a tensor with one element.
  explicit Size(Value tensor);

  bool is_known() const { return !tensor_; }
  bool is(int64_t wanted) const { return is_known() && number_ == wanted; }
  // Only if it is known.
  int64_t number() const { return number_; }
  // i64[1].
  Value tensor() const;
  operator Term() const;

 private:
  int64_t number_ = 0;
  Value tensor_;
};

using Sizes = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
// Both round toward minus infinity.
Size operator/(const Size& a, const Size& b);
Size operator%(const Size& a, const Size& b);
Size smaller(const Size& a, const Size& b);
Size larger(const Size& a, const Size& b);
// `then` where `a` equals `b`, else `otherwise`.
Size if_equal(const Size& a, const Size& b, const Size& then, const Size& otherwise);

// A negative axis counts from the end. Fails if there is no such axis.
int64_t resolve_axis(int64_t axis, size_t rank);
int64_t rank_of(Value x);
Size dim(Value x, int64_t axis);
// The dimensions from `first` up to `last`, or to the end.
Sizes dims(Value x, int64_t first = 0, int64_t last = kMaxRank);
Size product(const Sizes& sizes);
Sizes joined(Sizes front, const Sizes& back);
// As a 1-D i64 tensor.
Value pack(const Sizes& sizes);

}  // namespace oarlock::paddle
