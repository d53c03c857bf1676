// Reading Paddle's operands and attributes. Many operands are attributes in disguise.
#pragma once

#include <optional>

#include "lowering/arrange.hpp"

namespace oarlock::paddle {

// Each part of a split becomes operations, so a corrupt count must not be believed.
inline constexpr int64_t kMaxParts = 1 << 12;

// The tensors of a `!paddle.vec`.
Values elements(Value vec);
Value combine(ValueList tensors);
bool is_vec(Value value);

// A list of integers: a tensor, or a vec of tensors with one element each.
Value int_tensor(Value list);
Sizes sizes_of(Value list);
// For a list whose length follows from something else. A model's inputs lose their declared
// dimensions before lowering, so a list that is an input needs this.
Sizes sizes_of(Value list, size_t count);
// For a list with one size for each axis of the result.
Value result_shape(Op op, Value list);
// These fail unless the contents are known when the model is loaded. `what` names the operand.
Dims fixed_ints(Value list, std::string_view what);
int64_t fixed_int(Value scalar, std::string_view what);

// Empty unless the value is a short constant.
std::vector<double> known_numbers(Value value);
std::optional<double> known_number(Value scalar);
// A tensor with one element as a 0-d tensor of `dtype`.
Value scalar_of(Value value, DType dtype);

// The dtype that a string attribute names, or `otherwise` if it is absent.
DType dtype_attr(Op op, DType otherwise, std::string_view name = "dtype");
// Fails unless it has `count` elements.
Dims ints_attr(Op op, std::string_view name, size_t count);
// Fails unless it is above zero.
int64_t positive_attr(Op op, std::string_view name);
// Whether a layout attribute such as "NHWC" puts the channels last.
bool is_channels_last(Op op, std::string_view name = "data_format");
// The type that the first result had with the inputs' declared dimensions; null while that type is
// being found.
Type declared_type(Op op);
void require_rank(Value x, int64_t rank, std::string_view what);

}  // namespace oarlock::paddle
