// Reading and writing at positions that a tensor gives.

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

// `x` broadcast against `other` along every axis but one.
Tensor broadcast_beside(const Tensor& x, const Tensor& other, int64_t axis) {
  expect(x.ndim() == other.ndim(), "the indices and the tensor must have one rank, but there are ",
         x, " and ", other);
  axis = resolve_axis("take_along_axis", axis, x.ndim());
  std::vector<TensorOrNumber> dims = dimensions_of(x);
  bool grows = false;
  for (int64_t i = 0; i < x.ndim(); ++i) {
    if (i == axis || x.shape()[i] > 1 || x.shape()[i] == 0 || other.shape()[i] == 1) continue;
    const TensorOrNumber theirs = dimensions_of(other)[i];
    dims[i] = x.shape()[i] == 1 ? theirs : maximum(dims[i], theirs);
    grows = true;
  }
  return grows ? expand(x, dims) : x;
}

}  // namespace

Tensor gather(const Tensor& x, const Tensor& index, std::optional<int64_t> axis) {
  return call({"gather"}, {x, index, integer(axis.value_or(0))});
}

Tensor index_select(const Tensor& x, const Tensor& index, int64_t axis) {
  return call({"index_select"}, {x, index}, {{"axis", axis}});
}

Tensor gather_nd(const Tensor& x, const Tensor& index) { return call({"gather_nd"}, {x, index}); }

Tensor scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates) {
  return call({"scatter_nd_add"}, {x, index, updates});
}

Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  return call({"scatter"}, {x, index, updates}, {{"overwrite", overwrite}});
}

Tensor take_along_axis(const Tensor& arr, const Tensor& indices, int64_t axis, bool broadcast) {
  return call({"take_along_axis"},
              {broadcast ? broadcast_beside(arr, indices, axis) : arr,
               broadcast ? broadcast_beside(indices, arr, axis) : indices},
              {{"axis", axis}});
}

Tensor put_along_axis(const Tensor& arr, const Tensor& indices, const TensorOrNumber& values,
                      int64_t axis, std::string_view reduce, bool include_self, bool broadcast) {
  const Tensor positions = broadcast ? broadcast_beside(indices, arr, axis) : indices;
  const Tensor given = as_tensor(values, arr.dtype());
  return call(
      {"put_along_axis"},
      {arr, positions, broadcast || given.size() == 1 ? expand_as(given, positions) : given},
      {{"axis", axis}, {"reduce", reduce}, {"include_self", include_self}});
}

Tensor index_add(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value) {
  return call({"index_add"}, {x, index, value}, {{"axis", axis}});
}

Tensor index_put(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& value,
                 bool accumulate) {
  return call({"index_put"}, {x, indices, value}, {{"accumulate", accumulate}});
}

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  return call({"masked_select"}, {x, mask});
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const TensorOrNumber& value) {
  return call({"masked_fill"}, {x, cast(mask, DType::kBool), as_tensor(value, x.dtype())});
}

Tensor nonzero(const Tensor& x) { return call({"nonzero", kNoGradient}, {x}); }

Tensor embedding(const Tensor& x, const Tensor& weight, std::optional<int64_t> padding_idx) {
  expect(weight.ndim() == 2, "embedding: the weight must be a matrix, not ", weight);
  const int64_t rows = weight.shape()[0], given = padding_idx.value_or(0);
  expect(!padding_idx || (given >= -rows && given < rows), "embedding: padding_idx is ", given,
         ", but there are ", rows, " rows");
  const int64_t padding = !padding_idx ? -1 : given < 0 ? given + rows : given;
  return call({"embedding"}, {x, api::weight(weight)}, {{"padding_idx", padding}});
}

Tensor one_hot(const Tensor& x, int64_t num_classes) {
  if (num_classes == -1) num_classes = max(x).item<int64_t>() + 1;
  return call({"one_hot", kNoGradient}, {x, integer(num_classes)});
}

}  // namespace oarlock
