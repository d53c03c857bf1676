#include "api/functions/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "oarlock/sdk/half.hpp"

namespace oarlock {
namespace api {
namespace {

const std::shared_ptr<const Layout>& scalar_layout(DType dtype) {
  static const auto& layouts = *[] {
    auto* all = new std::vector<std::shared_ptr<const Layout>>;
    for (const NamedDType& entry : kDTypes) all->push_back(make_layout(entry.dtype, {}));
    return all;
  }();
  const NamedDType* found = std::ranges::find(kDTypes, dtype, &NamedDType::dtype);
  expect(found != std::end(kDTypes), "expected a tensor, got none");
  return layouts[found - kDTypes];
}

void store(const TensorOrNumber& number, DType dtype, char* memory) {
  const auto put = [&](auto value) { std::memcpy(memory, &value, sizeof value); };
  const double real = number.real();
  if (dtype == DType::kF32) return put(static_cast<float>(real));
  if (dtype == DType::kF64) return put(real);
  if (dtype == DType::kF16) return put(float_to_f16(static_cast<float>(real)));
  if (dtype == DType::kBF16) return put(float_to_bf16(static_cast<float>(real)));
  if (dtype == DType::kBool) return put(real != 0);
  expect<DTypeError>(is_integer(dtype), "numbers cannot be of dtype ", dtype);
  const bool is_real = number.dtype() == DType::kF64;
  expect(!is_real || std::abs(real) < 0x1p63, real, " is not of dtype ", dtype);
  const int64_t whole = is_real ? static_cast<int64_t>(real) : number.integer();
  if (size_of(dtype) == 1) return put(static_cast<int8_t>(whole));
  if (size_of(dtype) == 2) return put(static_cast<int16_t>(whole));
  size_of(dtype) == 4 ? put(static_cast<int32_t>(whole)) : put(whole);
}

// Bools, then integers, then floats.
int category_of(DType dtype) { return dtype == DType::kBool ? 0 : is_integer(dtype) ? 1 : 2; }

DType wider(DType a, DType b) {
  if (category_of(a) != category_of(b)) return category_of(a) > category_of(b) ? a : b;
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return is_float(a) ? DType::kF32 : size_of(a) == 1 ? DType::kI16 : DType::kI64;
}

}  // namespace

Tensor as_tensor(const TensorOrNumber& value, DType dtype) {
  if (!value.is_number()) return cast(value.tensor(), dtype);
  const std::shared_ptr<const Layout>& layout = scalar_layout(dtype);
  Storage::Pointer storage = Storage::allocate(size_of(dtype));
  char* memory = storage->bytes();
  store(value, dtype, memory);
  return make_tensor({layout, std::move(storage), memory});
}

Tensor as_float(const Tensor& x) { return category_of(x.dtype()) < 2 ? cast(x, DType::kF32) : x; }

Tensor cast_if(const Tensor& x, DType dtype) { return dtype == DType::kNone ? x : cast(x, dtype); }

DType promoted_dtype(std::string_view function, const TensorOrNumber& x, const TensorOrNumber& y) {
  expect(x && y, function, ": an operand is missing");
  const auto alone = [](const TensorOrNumber& value) {
    return value.is_number() && value.dtype() == DType::kF64 ? DType::kF32 : value.dtype();
  };
  const DType a = alone(x), b = alone(y);
  if (a == b) return a;
  // A number gives way to a 0-d tensor, and that to any other, unless it is of a higher category.
  const auto strength = [](const TensorOrNumber& value) {
    return value.is_number() ? 0 : value.tensor().ndim() == 0 ? 1 : 2;
  };
  if (strength(x) != strength(y) && category_of(a) == category_of(b))
    return strength(x) > strength(y) ? a : b;
  expect<DTypeError>(strength(x) < 2 || strength(y) < 2 || (is_float(a) && is_float(b)), function,
                     ": only floats are promoted, but the operands are ", x.tensor(), " and ",
                     y.tensor(), "; cast one of them");
  return wider(a, b);
}

int64_t resolve_axis(std::string_view function, int64_t axis, int64_t rank) {
  expect(axis >= -rank && axis < rank, function, ": there is no axis ", axis, " at rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<TensorOrNumber> dimensions_of(const Tensor& x) {
  std::vector<TensorOrNumber> dims(x.shape().begin(), x.shape().end());
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] < 0) dims[axis] = get_item(shape(x), {axis});
  }
  return dims;
}

bool is_channels_last(std::string_view function, std::string_view data_format) {
  if (data_format.starts_with("NC")) return false;
  expect(data_format.starts_with('N') && data_format.ends_with('C'), function,
         ": unknown data_format '", data_format, "'");
  return true;
}

Tensor as_created(Tensor tensor) {
  tensor.state()->is_created = !tensor.is_traced();
  return tensor;
}

}  // namespace api

IntList::IntList(const std::vector<TensorOrNumber>& items) {
  for (const TensorOrNumber& item : items) {
    api::expect<DTypeError>(is_integer(item.dtype()), "expected integers, got ", item.dtype());
  }
  if (std::ranges::any_of(items, &Tensor::is_traced, &TensorOrNumber::tensor)) {
    std::vector<Tensor> scalars;
    for (const TensorOrNumber& item : items) {
      const Tensor tensor = api::as_tensor(item, DType::kI64);
      scalars.push_back(tensor.ndim() == 0 ? tensor : reshape(tensor, Shape()));
    }
    traced_ = stack(scalars);
    return;
  }
  for (const TensorOrNumber& item : items)
    values_.push_back(item.is_number() ? item.integer() : item.tensor().item<int64_t>());
}

IntList::IntList(const Tensor& tensor) : is_single_(tensor.ndim() == 0) {
  api::expect<DTypeError>(is_integer(tensor.dtype()) && tensor.ndim() <= 1,
                          "expected a list of integers, got ", tensor);
  const Tensor list = cast(is_single_ ? unsqueeze(tensor, 0) : tensor, DType::kI64);
  if (list.is_traced()) {
    traced_ = list;
  } else {
    const Tensor on_host = list.to("cpu").contiguous();
    values_.assign(on_host.data<int64_t>(), on_host.data<int64_t>() + on_host.size());
  }
}

const Shape& IntList::values() const {
  api::expect(!traced_, "an axis or a window cannot depend on the inputs of a traced function");
  return values_;
}

}  // namespace oarlock
