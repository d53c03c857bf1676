// Branches, loops and lists.
#include <algorithm>

#include "kernels.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

using Variables = std::vector<Variable>;

// Rules do not run for an operator that makes its own results, so sizes are checked here.
int64_t only_element(Tensor tensor, const char* name) {
  require(tensor.count() == 1, name, " must have one element, but is ", tensor);
  return tensor.element<int64_t>(0);
}

bool holds(Tensor condition) { return only_element(condition, "the condition") != 0; }

Variables operands_from(const Call& call, size_t first) {
  Variables variables;
  for (size_t i = first; i < call.operand_count(); ++i) variables.push_back(call.keep_operand(i));
  return variables;
}

void set_results(const Call& call, const Variables& variables) {
  for (size_t i = 0; i < variables.size(); ++i) call.set_result(i, variables[i]);
}

void branch(const Frame& f) {
  const Call& call = f.call();
  set_results(call, call.run_region(holds(f.operand(0)) ? 0 : 1, {}, call.result_count()));
}

void loop(const Frame& f) {
  const Call& call = f.call();
  Variables carried = operands_from(call, 1);
  for (bool again = holds(f.operand(0)); again;) {
    call.throw_if_cancelled();
    carried = call.run_region(0, carried, carried.size() + 1);
    again = holds(carried.front().tensor());
    carried.erase(carried.begin());
  }
  set_results(call, carried);
}

// The second operand as a place in a list. `room` is how many places there are past its end.
size_t list_index(const Frame& f, size_t list_size, int64_t room) {
  const int64_t index = only_element(f.operand(1), "the index");
  const auto size = static_cast<int64_t>(list_size);
  require(index >= -size && index < size + room, "index ", index, " is out of range for a list of ",
          size);
  return static_cast<size_t>(index < 0 ? index + size : index);
}

void list(const Frame& f) { f.call().set_result(0, Variable::list(operands_from(f.call(), 0))); }

void list_get(const Frame& f) {
  const Variable list = f.call().keep_operand(0);
  f.call().set_result(0, list.elements()[list_index(f, list.elements().size(), 0)]);
}

void list_set(const Frame& f) {
  const Variable list = f.call().keep_operand(0);
  const size_t index = list_index(f, list.elements().size(), 1);
  if (index == list.elements().size())
    return f.call().set_result(0, list.appended(f.call().keep_operand(2)));
  Variables elements(list.elements().begin(), list.elements().end());
  elements[index] = f.call().keep_operand(2);
  f.call().set_result(0, Variable::list(elements));
}

void list_size(const Frame& f) {
  *f.out<int64_t>() = static_cast<int64_t>(f.call().keep_operand(0).elements().size());
}

void list_concat(const Frame& f) {
  const Variable list = f.call().keep_operand(0);
  const int64_t axis = f.op().int_attr("axis");
  const bool stack = f.op().bool_attr("stack");
  const auto dims_of = [&](const Variable& element) {
    Dims dims = element.tensor().dims();
    if (stack) dims.insert(axis, 1);
    return dims;
  };

  // An empty list has only its type to go by.
  const Type type = f.op().result().type();
  Dims dims = list.elements().empty() ? Dims(type.dims()) : dims_of(list.elements()[0]);
  std::replace(dims.begin(), dims.end(), kUnknownDim, int64_t{0});
  int64_t length = 0;
  for (const Variable& element : list.elements()) {
    const Dims part = dims_of(element);
    dims[axis] = part[axis];
    require(part == dims, "cannot join ", list.elements()[0].tensor(), " and ", element.tensor(),
            " along axis ", axis);
    require(!__builtin_add_overflow(length, part[axis], &length), "the result is too large");
  }
  dims[axis] = length;

  auto* target = f.call().allocate_result(0, type.dtype(), dims).data<std::byte>();
  const size_t size = size_of(type.dtype());
  const Dims strides = dense_strides(dims);
  for (const Variable& element : list.elements()) {
    const Dims part = dims_of(element);
    if (element.tensor().count() == 0) continue;
    copy_strided(part, size, element.tensor().data<std::byte>(), dense_strides(part), target,
                 strides);
    target += part[axis] * strides[axis] * size;
  }
}

}  // namespace

void add_control_flow(Kernels& kernels) {
  kernels.add_builtin("fail", [](const Frame& f) { fail(f.op().string_attr("message")); });
  kernels.add("if", branch);
  kernels.add("while", loop);
  kernels.add("list", list);
  kernels.add("list_get", list_get);
  kernels.add("list_set", list_set);
  kernels.add("list_size", list_size);
  kernels.add("list_concat", list_concat);
}

}  // namespace oarlock::reference
