// What the files of this folder share.
#pragma once

#include "api/eager/call.hpp"
#include "oarlock/indexing.hpp"
#include "oarlock/tensor_operators.hpp"

namespace oarlock::api {

inline constexpr std::string_view kNoGradient = Operator::kNoGradient;

// A number as a 0-d tensor of `dtype`, or a tensor converted to it.
Tensor as_tensor(const TensorOrNumber& value, DType dtype);
// Integers and bools become float32.
Tensor as_float(const Tensor& x);
// `x` itself if no dtype is given.
Tensor cast_if(const Tensor& x, DType dtype);
// The dtype that Paddle computes in. `function` is for errors.
DType promoted_dtype(std::string_view function, const TensorOrNumber& x, const TensorOrNumber& y);

// From 0 up, if it lies in [-rank, rank).
int64_t resolve_axis(std::string_view function, int64_t axis, int64_t rank);
// Numbers, or traced tensors for the dynamic ones.
std::vector<TensorOrNumber> dimensions_of(const Tensor& x);
// Of a layout such as "NCHW" or "NHWC".
bool is_channels_last(std::string_view function, std::string_view data_format);

// A result that Paddle counts as made and not computed, and so gives a `grad_fn`.
Tensor as_created(Tensor tensor);

}  // namespace oarlock::api
