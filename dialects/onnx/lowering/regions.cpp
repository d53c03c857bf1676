#include "lowering/regions.hpp"

namespace oarlock::onnx {
namespace {

Block fill(Block region, const Branch& contents) {
  Builder& b = builder();
  const Builder::InsertionPoint outside = b.insertion_point();
  b.insert_at_end(region);
  b.create("builtin.yield", contents());
  b.insert_at(outside);
  return region;
}

Value may_turn(Value step, Value limit, Value condition) {
  if (!limit) return condition ? as_scalar(condition) : scalar(DType::kBool, 1);
  const Value is_below = less(step, as_scalar(limit));
  return condition ? is_below & as_scalar(condition) : is_below;
}

}  // namespace

Values branch(Value condition, const Branch& then, const Branch& otherwise) {
  require(condition.dtype() == DType::kBool, "a condition must be bool, not ", condition.type());
  if (const Variable known = condition.constant(); known && known.tensor().count() == 1) {
    return known.tensor().element<bool>(0) ? then() : otherwise();
  }
  Builder& b = builder();
  const Op op = b.create("tensor.if", {condition}, {},
                         {fill(b.new_region(), then), fill(b.new_region(), otherwise)});
  return {op.results().begin(), op.results().end()};
}

Turn loop(const LoopHead& head, const std::function<Turn(Value, const Values&)>& body) {
  Builder& b = builder();
  const Value first = scalar(DType::kI64, 0);
  Values operands{may_turn(first, head.limit, head.enter), first};
  const Block region = b.new_region({first.type()});
  Values state;
  for (const Value value : head.carried) {
    operands.push_back(value);
    const Type type = value.type();
    state.push_back(b.add_argument(region, head.shapes_change ? with_open_dims(type) : type));
  }

  std::vector<Type> emitted_types;
  fill(region, [&] {
    const Value step = region.arguments()[0];
    const Turn turn = body(step, state);
    const Value next = step + 1;
    Values yielded{may_turn(next, head.limit, turn.go_on), next};
    yielded.insert(yielded.end(), turn.carried.begin(), turn.carried.end());
    for (const Value value : turn.emitted) {
      emitted_types.push_back(value.type());
      const Value list = b.add_argument(region, b.list_type(value.type()));
      yielded.push_back(emit("list_set", {list, step, value}));
    }
    return yielded;
  });
  for (const Type type : emitted_types) operands.push_back(emit("list", {}, {{"element", type}}));

  const Op op = b.create("tensor.while", operands, {}, {region});
  Turn results;
  for (size_t i = 0; i < state.size(); ++i) results.carried.push_back(op.result(1 + i));
  for (const Value list : op.results().subspan(1 + state.size())) {
    results.emitted.push_back(emit("list_concat", {list}, {{"axis", 0}, {"stack", true}}));
  }
  return results;
}

Type with_open_dims(Type type) {
  if (type.is_list()) return builder().list_type(with_open_dims(type.element()));
  return builder().tensor_type(type.dtype(), Dims::filled(type.rank(), kUnknownDim));
}

Values inline_region(Op op, size_t index, const Values& arguments) {
  Builder& b = builder();
  const Block region = b.take_region(op, index);
  require(region.arguments().size() == arguments.size(), "a subgraph has ",
          region.arguments().size(), " inputs, but needs ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) b.replace_uses(region.arguments()[i], arguments[i]);
  b.lower_block(region);
  const Op yield = region.last();
  Values yielded(yield.operands().begin(), yield.operands().end());
  b.erase(yield);
  for (const Op inner : region.ops()) b.move_here(inner);
  return yielded;
}

}  // namespace oarlock::onnx
