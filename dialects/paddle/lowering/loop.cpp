#include "lowering/loop.hpp"

namespace oarlock::paddle {

Type with_open_dims(Type type) {
  if (type.is_list()) return builder().list_type(with_open_dims(type.element()));
  require(type.is_tensor(), "expected a tensor or a tensor array, got ", type);
  return builder().tensor_type(type.dtype(), Dims::filled(type.rank(), kUnknownDim));
}

Values repeat(const Size& count, const Values& initial,
              const std::function<Values(Value, const Values&)>& body) {
  Builder& b = builder();
  const Value first = Term(0).as(DType::kI64);
  const Value limit = Term(count).as(DType::kI64);
  Values operands{less(first, limit), first};
  operands.insert(operands.end(), initial.begin(), initial.end());

  const Block region = b.new_region({first.type()});
  Values state;
  for (const Value value : initial) {
    state.push_back(b.add_argument(region, with_open_dims(value.type())));
  }
  const Builder::InsertionPoint outside = b.insertion_point();
  b.insert_at_end(region);
  const Value step = region.arguments()[0];
  const Value next = step + 1;
  Values yielded{less(next, limit), next};
  for (const Value value : body(step, state)) yielded.push_back(value);
  b.create("builtin.yield", yielded);
  b.insert_at(outside);

  const Op loop = b.create("tensor.while", operands, {}, {region});
  return {loop.results().begin() + 1, loop.results().end()};
}

Value new_list(Value model) {
  return emit("list", {}, {{"element", with_open_dims(model.type())}});
}

Value appended(Value list, Value x) {
  return emit("list_set", {list, apply("list_size", list), x});
}

Value stack_list(Value list, int64_t axis) {
  return emit("list_concat", {list}, {{"axis", axis}, {"stack", true}});
}

}  // namespace oarlock::paddle
