// Short spellings of the `tensor` operators that move, pick and reduce elements. Axes may be
// negative, and what would change nothing is not emitted.
#pragma once

#include <limits>

#include "lowering/size.hpp"

namespace oarlock::paddle {

// Slice bounds that lie past either end of any axis.
inline constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kBeforeStart = -kEnd;

// first, first + 1, ... up to `last`.
Dims axis_range(int64_t first, int64_t last);
// Resolved and sorted, without repeats.
Dims resolve_axes(Ints axes, size_t rank);
bool contains(Ints values, int64_t wanted);

Value reshape(Value x, const Sizes& sizes);
Value reshape_like(Value x, Value model);
// Merges the axes from `first` up to `last` into one.
Value merge_axes(Value x, int64_t first, int64_t last);
Value flatten(Value x);
// Replaces one axis by several.
Value split_axis(Value x, int64_t axis, const Sizes& parts);
Value squeeze(Value x, const Dims& axes);
// The axes are positions in the result.
Value unsqueeze(Value x, const Dims& axes);
// Adds leading axes.
Value raise_rank(Value x, int64_t rank);
// Gives a 1-D tensor the rank at which it broadcasts along `axis`.
Value along_axis(Value x, int64_t axis, int64_t rank);
Value transpose(Value x, const Dims& perm);
Value move_axis(Value x, int64_t from, int64_t to);
Value broadcast(Value x, const Sizes& sizes);
Value broadcast_like(Value x, Value model);
Value filled(DType dtype, const Sizes& sizes, const Term& element);
// 0, 1, ... count - 1.
Value iota(const Size& count, DType dtype = DType::kI64);
// Each element's position on `axis`, in a shape that broadcasts against `x`.
Value positions(Value x, int64_t axis);
Value concat(ValueList xs, int64_t axis);
Value stack(ValueList xs, int64_t axis);
Value slice(Value x, int64_t axis, const Size& start, const Size& end, const Size& step = 1);
// One position of an axis, which is dropped.
Value pick(Value x, int64_t axis, const Size& position);
// Drops the two axes, and adds their diagonal as the last.
Value diagonal(Value x, int64_t offset, int64_t row_axis, int64_t column_axis);
Value pad_axis(Value x, int64_t axis, const Size& before, const Size& after, const Term& fill = 0);
Value gather(Value x, Value indices, int64_t axis);
Value gather_elements(Value x, Value indices, int64_t axis);
// Combines `updates` into the rows of `x` that the 1-D `rows` names.
Value scatter_rows(Value x, Value rows, Value updates, std::string_view reduce);
// The positions in a 1-D tensor that are not zero.
Value nonzero_positions(Value x);
Value reduce(Value x, std::string_view kind, const Dims& axes, bool keep_dims = false);
Value reduce_all(Value x, std::string_view kind);
Value arg_reduce(Value x, std::string_view kind, int64_t axis, bool keep_dims = false);
Value running_sum(Value x, int64_t axis, bool exclusive = false);
// Values, then indices.
Values top_k(Value x, const Size& k, int64_t axis, bool largest);
Value matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

}  // namespace oarlock::paddle
