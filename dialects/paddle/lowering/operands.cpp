#include "lowering/operands.hpp"

#include "oarlock/paddle/types.hpp"

namespace oarlock::paddle {

bool is_vec(Value value) { return value.type().name() == sdk::paddle::kVec; }

Values elements(Value vec) {
  if (const Op op = vec.producer("paddle.combine")) {
    return {op.operands().begin(), op.operands().end()};
  }
  const size_t count = sdk::paddle::vec_elements(vec.type()).size();
  Values tensors;
  for (size_t index = 0; index < count; ++index) {
    tensors.push_back(builder()("paddle.vec_slice", {vec}, {{"index", index}}));
  }
  return tensors;
}

Value combine(ValueList tensors) { return builder()("paddle.combine", tensors); }

Value int_tensor(Value list) {
  if (is_vec(list)) return pack(sizes_of(list));
  return cast(flatten(list), DType::kI64);
}

Sizes sizes_of(Value list) {
  Sizes sizes;
  if (is_vec(list)) {
    for (const Value element : elements(list)) sizes.emplace_back(element);
    return sizes;
  }
  const int64_t count = element_count(list.dims());
  if (count == kUnknownDim) unsupported("the length of a list of sizes must be known in advance");
  if (const Variable fixed = list.constant();
      fixed && is_integer(list.dtype()) && count <= kMaxParts) {
    for (int64_t i = 0; i < count; ++i) sizes.emplace_back(fixed.tensor().element<int64_t>(i));
    return sizes;
  }
  require(count <= static_cast<int64_t>(Dims::kCapacity), "a list of ", count,
          " sizes is too long");
  const Dims known = list.known();
  for (int64_t i = 0; i < count; ++i) {
    if (!known.empty() && known[i] != kUnknownElement) {
      sizes.emplace_back(known[i]);
    } else {
      sizes.emplace_back(count == 1 ? list : slice(flatten(list), 0, i, i + 1));
    }
  }
  return sizes;
}

Sizes sizes_of(Value list, size_t count) {
  Sizes sizes = sizes_of(
      is_vec(list) || element_count(list.dims()) != kUnknownDim ? list : reshape(list, {count}));
  require(sizes.size() == count, "expected a list of ", count, " integers, got ", sizes.size());
  return sizes;
}

Value result_shape(Op op, Value list) {
  const Value shape = int_tensor(list);
  const Type declared = declared_type(op);
  return shape.dim(0) == kUnknownDim && declared ? reshape(shape, {declared.rank()}) : shape;
}

Dims fixed_ints(Value list, std::string_view what) {
  Dims numbers;
  for (const Size& size : sizes_of(list)) {
    if (!size.is_known()) unsupported(what, " must be a constant");
    numbers.push_back(size.number());
  }
  return numbers;
}

int64_t fixed_int(Value scalar, std::string_view what) {
  const Dims numbers = fixed_ints(scalar, what);
  require(numbers.size() == 1, what, " must be one number, not ", Ints(numbers));
  return numbers[0];
}

std::vector<double> known_numbers(Value value) {
  const Variable variable = value.constant();
  std::vector<double> numbers;
  if (!variable || variable.tensor().count() > static_cast<int64_t>(Dims::kCapacity)) return {};
  for (int64_t i = 0; i < variable.tensor().count(); ++i) {
    numbers.push_back(variable.tensor().element<double>(i));
  }
  return numbers;
}

std::optional<double> known_number(Value scalar) {
  const std::vector<double> numbers = known_numbers(scalar);
  return numbers.size() == 1 ? std::optional(numbers[0]) : std::nullopt;
}

Value scalar_of(Value value, DType dtype) {
  const std::optional<double> number = known_number(value);
  // A double cannot hold every int64.
  if (number && value.dtype() != DType::kI64) return Term(*number).as(dtype);
  return cast(reshape(value, {}), dtype);
}

DType dtype_attr(Op op, DType otherwise, std::string_view name) {
  if (!op.attr(name)) return otherwise;
  return sdk::paddle::dtype_by(&sdk::paddle::DTypeNames::name, op.string_attr(name)).dtype;
}

Dims ints_attr(Op op, std::string_view name, size_t count) {
  const Ints values = op.ints_attr(name);
  require(values.size() == count, name, " must have ", count, " elements, not ", values.size());
  return values;
}

int64_t positive_attr(Op op, std::string_view name) {
  require(op.int_attr(name) > 0, name, " must be positive, not ", op.int_attr(name));
  return op.int_attr(name);
}

bool is_channels_last(Op op, std::string_view name) {
  const std::string_view layout = op.string_attr(name);
  if (layout.starts_with("NC") || layout == "AnyLayout") return false;
  require(layout.starts_with('N') && layout.ends_with('C'), "unknown ", name, " '", layout, "'");
  return true;
}

Type declared_type(Op op) { return op.result() ? op.result().type() : Type(); }

void require_rank(Value x, int64_t rank, std::string_view what) {
  require(rank_of(x) == rank, what, " must have rank ", rank, ", got ", x.type());
}

}  // namespace oarlock::paddle
