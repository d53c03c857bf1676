// `!paddle.vec`, a list of operands whose length is fixed, and the operators that join and split.

#include "oarlock/paddle/types.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

void combine_rule(ShapeQuery& query) {
  std::vector<Type> types;
  for (const Value operand : query.op().operands()) {
    // Each level of nesting could double the size of the type.
    require(!is_vec(operand), "a list of operands cannot hold another");
    types.push_back(operand.type());
  }
  query.set_result_type(0, sdk::paddle::vec_type(Context(query.op()), types));
}

void vec_slice_rule(ShapeQuery& query) {
  const std::vector<Type> types = sdk::paddle::vec_elements(query.op().operand(0).type());
  const int64_t index = query.op().int_attr("index");
  require(index >= 0 && index < std::ssize(types), "a list of ", types.size(), " has no element ",
          index);
  query.set_result_type(0, types[index]);
}

Results vec_slice(Op op) {
  const Op list = op.operand(0).producer("paddle.combine");
  const Value element = list ? list.operand(op.int_attr("index")) : Value();
  require(static_cast<bool>(element), "the list has no element ", op.int_attr("index"));
  return element;
}

Value concat_list(Op op) {
  const Values tensors = elements(op.operand(0));
  const int64_t axis = fixed_int(op.operand(1), "axis");
  // Paddle skips a tensor of shape [0] whatever the rank of the others.
  Values kept;
  for (const Value x : tensors) {
    if (!equal(x.dims(), Dims{0})) kept.push_back(raise_rank(x, 1));
  }
  return concat(kept.empty() ? tensors : kept, axis);
}

Value split_into(Value x, int64_t axis, const Sizes& sections) {
  Values parts;
  Size start = 0;
  for (const Size& section : sections) {
    const Size end = start + section;
    parts.push_back(slice(x, axis, start, end));
    start = end;
  }
  const Size length = dim(x, axis);
  require(!start.is_known() || !length.is_known() || length.is(start.number()), "the parts add to ",
          start.number(), ", but the axis has ", length.number());
  return combine(parts);
}

Value split(Op op) {
  const Value x = op.operand(0), list = op.operand(1);
  const int64_t axis = fixed_int(op.operand(2), "axis");
  Sizes sections = sizes_of(list);
  Size rest = dim(x, axis) - 1;
  for (const Size& section : sections) rest = rest - section;
  for (Size& section : sections) section = if_equal(section, -1, rest, section);
  return split_into(x, axis, sections);
}

int64_t checked_count(int64_t count) {
  require(count > 0 && count <= kMaxParts, "cannot split into ", count, " parts");
  return count;
}

Value split_with_num(Op op) {
  const Value x = op.operand(0);
  const int64_t axis = fixed_int(op.operand(1), "axis");
  const int64_t count = checked_count(op.int_attr("num"));
  if (x.dim(axis) != kUnknownDim) return split_into(x, axis, Sizes(count, dim(x, axis) / count));
  // This reshape is what refuses a length that does not divide.
  const Value grouped = split_axis(x, axis, {count, dim(x, axis) / count});
  Values parts;
  for (int64_t i = 0; i < count; ++i)
    parts.push_back(pick(grouped, resolve_axis(axis, x.rank()), i));
  return combine(parts);
}

Value unstack(Op op, int64_t count) {
  Value x = op.operand(0);
  const int64_t axis = op.int_attr("axis");
  if (x.dim(axis) != kUnknownDim) {
    count = x.dim(axis);
  } else {
    const Type declared = declared_type(op);
    if (count <= 0 && declared) count = std::ssize(sdk::paddle::vec_elements(declared));
    if (count <= 0) unsupported("the size of axis ", axis, " must be known in advance");
    x = split_axis(x, axis, {count});
  }
  Values parts;
  for (int64_t i = 0; i < checked_count(count); ++i) parts.push_back(pick(x, axis, i));
  return combine(parts);
}

}  // namespace

void add_lists(Operators& ops) {
  ops.add_typed("combine", "xs*", "Makes a list of operands (PIR's `builtin.combine`).",
                combine_rule);
  ops.add_typed("vec_slice", "vec; index: int", "One tensor of a list (`builtin.slice`).",
                vec_slice_rule, vec_slice);
  ops.add_sequence("vec_split", "vec -> xs*", "The tensors of a list (`builtin.split`).",
                   [](Op op) { return elements(op.operand(0)); });
  ops.add("concat", "x, axis", "Joins a list along an axis.", concat_list);
  ops.add("stack", "x; axis: int = 0", "Joins a list along a new axis.",
          [](Op op) { return stack(elements(op.operand(0)), op.int_attr("axis")); });
  ops.add("split", "x, sections, axis", "Cuts into given lengths; -1 takes the rest.", split);
  ops.add("split_with_num", "x, axis; num: int", "Cuts into equal parts.", split_with_num);
  ops.add("unbind", "input; axis: int = 0", "Each position of an axis.",
          [](Op op) { return unstack(op, 0); });
  ops.add("unstack", "x; axis: int = 0, num: int = 0", "Each position of an axis.",
          [](Op op) { return unstack(op, op.int_attr("num")); });
}

}  // namespace oarlock::paddle
