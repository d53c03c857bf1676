// What shape rules share. A check passes while unknown dimensions leave it open: the rule is asked
// again in each run. Nothing here allocates unless it fails.
#pragma once

#include "oarlock/sdk/shape_query.hpp"

namespace oarlock::tensor {

using namespace sdk;

// The dtypes that an operand may have.
enum class Accepts { kAny, kReals, kNumbers, kFloats, kBits, kIndices, kBool };

inline constexpr size_t kAnyLength = SIZE_MAX;

// An operand that must be a tensor of such a dtype.
Tensor operand(const ShapeQuery& q, size_t index, const char* name,
               Accepts accepts = Accepts::kAny);
// An operand with the dtype of `model`. False if it is omitted.
Tensor operand_like(const ShapeQuery& q, size_t index, const char* name, Tensor model);
// The same, and it must have these dimensions.
void check_operand(const ShapeQuery& q, size_t index, const char* name, Tensor model,
                   const Dims& dims);
void check_dims(Tensor tensor, const char* name, const Dims& dims);
void check_rank(Tensor tensor, const char* name, size_t lowest, size_t highest = kMaxRank);
void check_one_element(Tensor tensor, const char* name);
// A channels-last image. Gives the number of its spatial axes.
size_t spatial_rank(Tensor image);

// The elements of a `$` operand.
struct IntList {
  Dims values;
  bool is_complete;  // Then INT64_MIN is a number like any other.

  bool knows(size_t index) const { return is_complete || values[index] != kUnknownElement; }
};
IntList int_list(const ShapeQuery& q, size_t index, const char* name, size_t length = kAnyLength);
// A `$` operand of sizes or counts, with kUnknownDim for those that are not known.
Dims size_list(const ShapeQuery& q, size_t index, const char* name, size_t length = kAnyLength);

// The attribute `axis`, which must be below `rank`.
size_t axis_attr(const ShapeQuery& q, size_t rank);

class AxisSet {
 public:
  // Fails on an axis that repeats or is not below `rank`.
  AxisSet(Ints axes, size_t rank);
  bool contains(size_t axis) const { return (bits_ >> axis & 1) != 0; }

 private:
  uint32_t bits_ = 0;
};

inline bool may_equal(int64_t a, int64_t b) {
  return a == b || a == kUnknownDim || b == kUnknownDim;
}
bool may_equal(Ints a, Ints b);
// Of two dimensions that have to be equal, the one that says more.
inline int64_t better_known(int64_t a, int64_t b) { return a == kUnknownDim ? b : a; }

Dims broadcast_dims(Ints a, Ints b);
// Whether `from` broadcasts to `to` without making it larger.
bool may_stretch(Ints from, Ints to);

// Each fails on overflow.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);
// Also carry kUnknownDim through.
int64_t add_dims(int64_t a, int64_t b);
int64_t mul_dims(int64_t a, int64_t b);

// The rule of an operator whose result is like its first operand.
template <Accepts kAccepts>
void like_operand(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "x", kAccepts);
  q.set_result(x.dtype(), x.dims());
}

// The rule of an operator whose two operands broadcast.
template <Accepts kAccepts>
void like_broadcast_operands(ShapeQuery& q) {
  const Tensor a = operand(q, 0, "the first operand", kAccepts);
  const Tensor b = operand_like(q, 1, "the second operand", a);
  q.set_result(a.dtype(), broadcast_dims(a.dims(), b.dims()));
}

}  // namespace oarlock::tensor
