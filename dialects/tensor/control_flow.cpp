// Branches, loops and lists. Their rules work on types, and have no samples: a line of tensors can
// express neither a region nor a list.
#include "checks.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

// The type that covers both, with unknown dimensions where they differ. Null if there is none.
Type common_type(const Context& context, Type a, Type b) {
  if (a == b) return a;
  if (a.is_list() && b.is_list()) {
    const Type element = common_type(context, a.element(), b.element());
    return element ? context.list_type(element) : Type();
  }
  if (!a.is_tensor() || a.dtype() != b.dtype() || a.rank() != b.rank()) return {};
  Dims dims = a.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != b.dims()[axis]) dims[axis] = kUnknownDim;
  }
  return context.tensor_type(a.dtype(), dims);
}

// Whether one value could have both types.
bool may_match(Type a, Type b) {
  if (a.is_list() && b.is_list()) return may_match(a.element(), b.element());
  return a == b || (a.is_tensor() && a.dtype() == b.dtype() && may_equal(a.dims(), b.dims()));
}

std::span<const Value> yielded(Block region) {
  require(region.last().is("builtin.yield"), "a region must end in builtin.yield");
  return region.last().operands();
}

void check_condition(Type type) {
  require(type.dtype() == DType::kBool && may_equal(element_count(type.dims()), 1),
          "a condition must be one bool, but is ", type);
}

void if_rule(ShapeQuery& q) {
  const Op op = q.op();
  check_condition(op.operand(0).type());
  require(op.region(0).arguments().empty() && op.region(1).arguments().empty(),
          "a branch takes no arguments");
  const auto then_values = yielded(op.region(0));
  const auto else_values = yielded(op.region(1));
  require(then_values.size() == else_values.size(), "one branch yields ", then_values.size(),
          " values and the other ", else_values.size());
  for (size_t i = 0; i < then_values.size(); ++i) {
    const Type type = common_type(Context(op), then_values[i].type(), else_values[i].type());
    require(type.abi(), "for result ", i, " one branch yields ", then_values[i].type(),
            " and the other ", else_values[i].type());
    q.set_result_type(i, type);
  }
}

void while_rule(ShapeQuery& q) {
  const Op op = q.op();
  const auto initial = op.operands().subspan(1);
  const auto arguments = op.region(0).arguments();
  const auto next = yielded(op.region(0));
  require(arguments.size() == initial.size() && next.size() == initial.size() + 1, "with ",
          initial.size(),
          " carried values the body must take as many and yield one more, but takes ",
          arguments.size(), " and yields ", next.size());
  check_condition(op.operand(0).type());
  check_condition(next[0].type());
  for (size_t i = 0; i < initial.size(); ++i) {
    const Type first = initial[i].type();
    const Type taken = arguments[i].type();
    const Type later = next[i + 1].type();
    require(may_match(first, taken) && may_match(later, taken), "carried value ", i, " starts as ",
            first, " and becomes ", later, ", but the body takes ", taken);
    q.set_result_type(i, common_type(Context(op), first, later));
  }
}

Type element_type(const ShapeQuery& q) {
  const Type list = q.op().operand(0).type();
  require(list.is_list() && list.element().is_tensor(), "expected a list of tensors, got ", list);
  return list.element();
}

void check_index(const ShapeQuery& q) {
  check_one_element(operand(q, 1, "the index", Accepts::kIndices), "the index");
}

void set_list_result(ShapeQuery& q, Type element, std::span<const Value> added) {
  const Context context(q.op());
  for (const Value value : added) {
    const Type common = common_type(context, element, value.type());
    require(common.abi(), "a list of ", element, " cannot hold ", value.type());
    element = common;
  }
  q.set_result_type(0, context.list_type(element));
}

void list_rule(ShapeQuery& q) {
  const Type element = q.op().type_attr("element");
  require(element.is_tensor(), "'element' must be a tensor type, but is ", element);
  set_list_result(q, element, q.op().operands());
}

void list_get_rule(ShapeQuery& q) {
  check_index(q);
  q.set_result_type(0, element_type(q));
}

void list_set_rule(ShapeQuery& q) {
  check_index(q);
  set_list_result(q, element_type(q), q.op().operands().subspan(2));
}

void list_size_rule(ShapeQuery& q) {
  element_type(q);
  q.set_result(DType::kI64, {});
}

void list_concat_rule(ShapeQuery& q) {
  const Type element = element_type(q);
  const bool stack = q.op().bool_attr("stack");
  const size_t axis = axis_attr(q, element.rank() + (stack ? 1 : 0));
  Dims dims = element.dims();
  if (stack) dims.insert(axis, kUnknownDim);
  dims[axis] = kUnknownDim;
  q.set_result(element.dtype(), dims);
}

}  // namespace

void add_control_flow(Registrar& registrar) {
  registrar.add_op({.name = "tensor.if",
                    .signature = "condition -> ~results* {then, else}",
                    .doc = "Runs one of two regions and gives what it yields.",
                    .shape_rule = if_rule});
  registrar.add_op({.name = "tensor.while",
                    .signature = "condition, carried* -> ~results* {body}",
                    .doc = "While the condition holds, the body takes the carried values and "
                           "yields the next condition and the next values.",
                    .shape_rule = while_rule});
  registrar.add_op({.name = "tensor.list",
                    .signature = "elements*; element: type -> ~list",
                    .doc = "A list of tensors of one dtype and rank.",
                    .shape_rule = list_rule});
  registrar.add_op({.name = "tensor.list_get",
                    .signature = "list, index -> ~element",
                    .doc = "One element. A negative index counts from the end.",
                    .shape_rule = list_get_rule});
  registrar.add_op({.name = "tensor.list_set",
                    .signature = "list, index, x -> ~updated",
                    .doc = "A new list with x at the index, which appends if it is the size.",
                    .shape_rule = list_set_rule});
  registrar.add_op({.name = "tensor.list_size",
                    .signature = "list",
                    .doc = "The number of elements, as an i64 scalar.",
                    .shape_rule = list_size_rule});
  registrar.add_op({.name = "tensor.list_concat",
                    .signature = "list; axis: int, stack: bool = false -> ~y",
                    .doc = "Joins the elements along an axis, or with stack along a new one.",
                    .shape_rule = list_concat_rule});
}

}  // namespace oarlock::tensor
