#include "checks.hpp"

namespace oarlock::tensor {
namespace {

// Null if the dtype is accepted; otherwise what would be.
const char* objection(DType dtype, Accepts accepts) {
  const bool is_bool = dtype == DType::kBool;
  const bool is_number = is_integer(dtype) || is_float(dtype);
  switch (accepts) {
    case Accepts::kAny:
      return nullptr;
    case Accepts::kReals:
      return is_number || is_bool ? nullptr : "integers, floats or bool";
    case Accepts::kNumbers:
      return is_number ? nullptr : "integers or floats";
    case Accepts::kFloats:
      return is_float(dtype) ? nullptr : "floats";
    case Accepts::kBits:
      return is_integer(dtype) || is_bool ? nullptr : "integers or bool";
    case Accepts::kIndices:
      return dtype == DType::kI32 || dtype == DType::kI64 ? nullptr : "i32 or i64";
    case Accepts::kBool:
      return is_bool ? nullptr : "bool";
  }
  return nullptr;
}

}  // namespace

Tensor operand(const ShapeQuery& q, size_t index, const char* name, Accepts accepts) {
  const Tensor tensor = q.operand(index);
  require(tensor && tensor.dtype() != DType::kHandle, name, " must be a tensor");
  if (const char* wanted = objection(tensor.dtype(), accepts)) {
    fail(name, " must hold ", wanted, ", but is ", tensor);
  }
  return tensor;
}

Tensor operand_like(const ShapeQuery& q, size_t index, const char* name, Tensor model) {
  if (!q.operand(index)) return nullptr;
  const Tensor tensor = operand(q, index, name);
  require(tensor.dtype() == model.dtype(), name, " must have the dtype of ", model, ", but is ",
          tensor);
  return tensor;
}

void check_operand(const ShapeQuery& q, size_t index, const char* name, Tensor model,
                   const Dims& dims) {
  if (const Tensor tensor = operand_like(q, index, name, model)) check_dims(tensor, name, dims);
}

void check_dims(Tensor tensor, const char* name, const Dims& dims) {
  require(may_equal(tensor.dims(), dims), name, " must have the shape ", AsShape{dims}, ", but is ",
          tensor);
}

void check_rank(Tensor tensor, const char* name, size_t lowest, size_t highest) {
  if (tensor.rank() >= lowest && tensor.rank() <= highest) return;
  const std::string more = lowest == highest     ? ""
                           : highest == kMaxRank ? " or more"
                                                 : cat(" to ", highest);
  fail(name, " must have rank ", lowest, more, ", but is ", tensor);
}

void check_one_element(Tensor tensor, const char* name) {
  require(may_equal(tensor.count(), 1), name, " must have one element, but is ", tensor);
}

size_t spatial_rank(Tensor image) {
  check_rank(image, "the image", 3, 5);
  return image.rank() - 2;
}

IntList int_list(const ShapeQuery& q, size_t index, const char* name, size_t length) {
  const Tensor tensor = operand(q, index, name);
  require(tensor.dtype() == DType::kI64 && tensor.rank() == 1, name,
          " must be a 1-D i64 tensor, but is ", tensor);
  if (length == kAnyLength) {
    require(tensor.dim(0) != kUnknownDim, "the length of ", name,
            " decides the result's rank, so it must be known before a run");
    require(tensor.dim(0) <= static_cast<int64_t>(kMaxRank), name, " is ", tensor,
            ", but the limit on rank is ", kMaxRank);
  } else {
    check_dims(tensor, name, {static_cast<int64_t>(length)});
    if (tensor.dim(0) == kUnknownDim) return {Dims::filled(length, kUnknownElement), false};
  }
  return {q.ints(index), tensor.data() != nullptr};
}

Dims size_list(const ShapeQuery& q, size_t index, const char* name, size_t length) {
  const IntList list = int_list(q, index, name, length);
  Dims sizes;
  for (size_t i = 0; i < list.values.size(); ++i) {
    require(!list.knows(i) || list.values[i] >= 0, name, " must not be negative, but is ",
            Ints(list.values));
    sizes.push_back(list.knows(i) ? list.values[i] : kUnknownDim);
  }
  return sizes;
}

size_t axis_attr(const ShapeQuery& q, size_t rank) {
  const int64_t axis = q.op().int_attr("axis");
  require(axis >= 0 && axis < static_cast<int64_t>(rank), "axis ", axis,
          " is out of range for rank ", rank);
  return static_cast<size_t>(axis);
}

AxisSet::AxisSet(Ints axes, size_t rank) {
  require(rank <= kMaxRank, "the rank would be ", rank, ", but its limit is ", kMaxRank);
  for (const int64_t axis : axes) {
    require(axis >= 0 && axis < static_cast<int64_t>(rank), "axis ", axis,
            " is out of range for rank ", rank);
    require(!contains(axis), "axis ", axis, " repeats in ", axes);
    bits_ |= 1U << axis;
  }
}

bool may_equal(Ints a, Ints b) {
  if (a.size() != b.size()) return false;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (!may_equal(a[axis], b[axis])) return false;
  }
  return true;
}

Dims broadcast_dims(Ints a, Ints b) {
  Dims dims = a.size() >= b.size() ? a : b;
  const Ints shorter = a.size() >= b.size() ? b : a;
  int64_t* dim = dims.end() - shorter.size();
  for (const int64_t other : shorter) {
    if (*dim == 1) {
      *dim = other;
    } else if (other != 1) {
      require(may_equal(*dim, other), "the shapes ", AsShape{a}, " and ", AsShape{b},
              " do not broadcast");
      *dim = better_known(*dim, other);
    }
    ++dim;
  }
  return dims;
}

bool may_stretch(Ints from, Ints to) {
  if (from.size() > to.size()) return false;
  to = to.last(from.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1 && !may_equal(from[axis], to[axis])) return false;
  }
  return true;
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "a dimension of ", a, " + ", b, " is too large");
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "a dimension of ", a, " * ", b, " is too large");
  return product;
}

int64_t add_dims(int64_t a, int64_t b) {
  return a == kUnknownDim || b == kUnknownDim ? kUnknownDim : checked_add(a, b);
}

int64_t mul_dims(int64_t a, int64_t b) {
  return a == kUnknownDim || b == kUnknownDim ? kUnknownDim : checked_mul(a, b);
}

}  // namespace oarlock::tensor
