#include "lowering/size.hpp"

#include <algorithm>

namespace oarlock::paddle {
namespace {

bool both_known(const Size& a, const Size& b) { return a.is_known() && b.is_known(); }

Size emitted(std::string_view name, const Size& a, const Size& b) {
  return Size(emit(name, {a.tensor(), b.tensor()}));
}

Size checked(bool overflowed, const int64_t& result) {
  require(!overflowed, "a size is too large");
  return result;
}

}  // namespace

Size::Size(Value tensor) {
  const Ints known = tensor.known();
  if (known.size() == 1 && known[0] != kUnknownElement) {
    number_ = known[0];
    return;
  }
  const bool is_flat = tensor.rank() == 1 && tensor.dim(0) == 1;
  tensor_ = cast(is_flat ? tensor : emit("reshape", {tensor, builder().ints({1})}), DType::kI64);
}

Value Size::tensor() const { return tensor_ ? tensor_ : builder().ints({number_}); }

Size::operator Term() const {
  return tensor_ ? Term::weak(emit("squeeze", {tensor_}, {{"axes", Dims{0}}})) : Term(number_);
}

Size operator+(const Size& a, const Size& b) {
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  if (!both_known(a, b)) return emitted("add", a, b);
  int64_t sum = 0;
  return checked(__builtin_add_overflow(a.number(), b.number(), &sum), sum);
}

Size operator-(const Size& a, const Size& b) {
  if (b.is(0)) return a;
  if (!both_known(a, b)) return emitted("sub", a, b);
  int64_t difference = 0;
  return checked(__builtin_sub_overflow(a.number(), b.number(), &difference), difference);
}

Size operator*(const Size& a, const Size& b) {
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  if (!both_known(a, b)) return emitted("mul", a, b);
  int64_t result = 0;
  return checked(__builtin_mul_overflow(a.number(), b.number(), &result), result);
}

Size operator/(const Size& a, const Size& b) {
  if (b.is(1)) return a;
  require(!b.is_known() || b.number() > 0, "a size is divided by ", b.number());
  if (!both_known(a, b)) return emitted("floor_div", a, b);
  return a.number() / b.number() - (a.number() % b.number() < 0 ? 1 : 0);
}

Size operator%(const Size& a, const Size& b) { return a - a / b * b; }

Size smaller(const Size& a, const Size& b) {
  return both_known(a, b) ? std::min(a.number(), b.number()) : emitted("min", a, b);
}

Size larger(const Size& a, const Size& b) {
  return both_known(a, b) ? std::max(a.number(), b.number()) : emitted("max", a, b);
}

Size if_equal(const Size& a, const Size& b, const Size& then, const Size& otherwise) {
  if (both_known(a, b)) return a.number() == b.number() ? then : otherwise;
  if (both_known(then, otherwise) && then.number() == otherwise.number()) return then;
  return Size(select(equals(a.tensor(), b.tensor()), then.tensor(), otherwise.tensor()));
}

int64_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "there is no axis ", axis, " at rank ", rank);
  return axis < 0 ? axis + count : axis;
}

int64_t rank_of(Value x) {
  require(x.type().is_tensor(), "expected a tensor, got ", x.type());
  return static_cast<int64_t>(x.rank());
}

Size dim(Value x, int64_t axis) {
  axis = resolve_axis(axis, rank_of(x));
  if (x.dim(axis) != kUnknownDim) return x.dim(axis);
  Builder& b = builder();
  return Size(emit("slice", {apply("shape", x), b.ints({axis}), b.ints({axis + 1}), b.ints({1})},
                   {{"axes", Dims{0}}}));
}

Sizes dims(Value x, int64_t first, int64_t last) {
  Sizes sizes;
  for (int64_t axis = first; axis < std::min(last, rank_of(x)); ++axis) {
    sizes.push_back(dim(x, axis));
  }
  return sizes;
}

Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

Sizes joined(Sizes front, const Sizes& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Value pack(const Sizes& sizes) {
  Values pieces;
  Dims run;
  for (const Size& size : sizes) {
    if (size.is_known()) {
      run.push_back(size.number());
      continue;
    }
    if (!run.empty()) pieces.push_back(builder().ints(run));
    run = {};
    pieces.push_back(size.tensor());
  }
  if (!run.empty() || pieces.empty()) pieces.push_back(builder().ints(run));
  return pieces.size() == 1 ? pieces[0] : emit("concat", pieces, {{"axis", 0}});
}

}  // namespace oarlock::paddle
