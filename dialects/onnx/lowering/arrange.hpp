// Sizes, axes, and the operators that move or reduce elements. A size is an i64 scalar.
#pragma once

#include <optional>

#include "lowering/expression.hpp"

namespace oarlock::onnx {

int64_t rank_of(Value x);
// Resolves a negative axis, and fails on one that is out of range.
int64_t axis_in(int64_t axis, int64_t rank);
// Also sorts them, and fails on a repeated one.
Dims axes_in(Ints axes, int64_t rank);
// first, first + 1 and so on, stopping before `end`.
Dims sequence(int64_t first, int64_t end);

Value ints(const Dims& values);
// The elements of a short integer tensor, if they are known before a run.
std::optional<Dims> known_ints(Value x);
// These two fail unless it is known before a run; `what` names it then.
int64_t fixed_dim(Value x, int64_t axis, const char* what);
int64_t length_of(Value list, const char* what);

Value size(Value x, int64_t axis);
// The dimensions from `first` to before `end`, as a vector, and their product.
Value sizes(Value x, int64_t first, int64_t end);
Value size_product(Value x, int64_t first, int64_t end);
Value shape_of(Value x);
// Joins numbers, sizes and vectors of sizes.
Value shape(std::initializer_list<Term> parts);

Value reshape(Value x, Value shape);
Value as_scalar(Value x);
Value squeeze(Value x, const Dims& axes);
Value unsqueeze(Value x, const Dims& axes);
// Gives x more axes of size 1 at its end.
Value with_trailing_axes(Value x, int64_t count);
Value transpose(Value x, const Dims& perm);
Value move_axis(Value x, int64_t from, int64_t to);
Value channels_last(Value x);
Value channels_first(Value x);
Value broadcast(Value x, Value shape);
Value zeros(DType dtype, Value shape);
Value concat(ValueList parts, int64_t axis);
Value slice(Value x, int64_t axis, const Term& start, const Term& end, int64_t step = 1);
Value reverse(Value x, int64_t axis);
Value pad_axis(Value x, int64_t axis, const Term& before, const Term& after, Value filler = {});
Value gather(Value x, const Term& indices, int64_t axis = 0);
Value gather_elements(Value x, Value indices, int64_t axis);
// 0, 1 and so on, as i64[count].
Value iota(const Term& count);
// The index along `axis` of each element of x, in a shape that broadcasts to x.
Value positions(Value x, int64_t axis);

Value reduce(Value x, std::string_view kind, const Dims& axes, bool keep_dims = false);
Value arg_reduce(Value x, std::string_view kind, int64_t axis, bool keep_dims);
Value matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

}  // namespace oarlock::onnx
