// Gradients through branches and loops. Both run their regions again, since no value inside a
// region outlives it.
#include "api/backpropagation.hpp"

namespace oarlock::api {

using namespace ir;

namespace {

using Values = std::vector<Value*>;

Value* emit(Builder& builder, std::string_view name, Values operands) {
  return builder.create({name, std::move(operands)})->results[0];
}

Value* integer(Builder& builder, int64_t value) {
  return builder.create_constant(Variable::copy_of(DType::kI64, {}, &value));
}

// A region whose arguments have these types, and which yields what `fill` gives for them.
template <class Fill>
Region* new_region(Builder& builder, const std::vector<const Type*>& types, const Fill& fill) {
  Region* region = builder.program.new_block();
  for (const Type* type : types) builder.program.add_argument(*region, type);
  const InsertionPoint outer = std::exchange(builder.point, {region, nullptr});
  builder.create({builtin().yield->name, fill(region->arguments)});
  builder.point = outer;
  return region;
}

// Appends a copy of `region` to the builder's block, and gives the copy of its yield.
Operation* copy_region(Builder& builder, const Region& region, const Values& arguments) {
  ValueMap values;
  for (const Value* argument : region.arguments) values[argument] = arguments[argument->index];
  for (const Operation* op = region.first; op; op = op->next)
    builder.point.block->insert(builder.program.clone(*op, values), nullptr);
  return builder.point.block->last;
}

Values take_yielded(Builder& builder, Operation& yield) {
  Values yielded(yield.operands.begin(), yield.operands.end());
  builder.erase(yield);
  return yielded;
}

// Runs `loop` again. Gives the number of its turns, and for each carried value a list of what the
// turns began with.
Values record_turns(Builder& builder, const Operation& loop) {
  const Region& body = *loop.regions[0];
  Values initial(loop.operands.begin(), loop.operands.end());
  std::vector<const Type*> types;
  for (const Value* argument : body.arguments) types.push_back(argument->type);
  initial.push_back(integer(builder, 0));
  types.push_back(initial.back()->type);
  for (const Value* argument : body.arguments) {
    if (!argument->type->is_tensor()) unsupported("the loop carries ", argument->type->text);
    const oar_named_attr element{to_abi(std::string_view("element")),
                                 loop.context->attr({OAR_ATTR_TYPE, &argument->type})};
    initial.push_back(builder.create({"tensor.list", {}, {element}})->results[0]);
    types.push_back(initial.back()->type);
  }
  const size_t count = body.arguments.size();
  Region* recording = new_region(builder, types, [&](const Values& arguments) {
    Values next = take_yielded(builder, *copy_region(builder, body, arguments));
    Value* turn = arguments[count];
    next.push_back(emit(builder, "tensor.add", {turn, integer(builder, 1)}));
    for (size_t i = 0; i < count; ++i)
      next.push_back(
          emit(builder, "tensor.list_set", {arguments[count + 1 + i], turn, arguments[i]}));
    return next;
  });
  const Operation* again =
      builder.create({.name = "tensor.while", .operands = initial, .regions = {recording}});
  return {again->results.begin() + static_cast<ptrdiff_t>(count), again->results.end()};
}

}  // namespace

Values Backpropagation::through_region(const Region& region, const Values& arguments,
                                       const Values& seeds, const Values& wanted) {
  if (!is_repeatable(*region.parent))
    unsupported("it holds an operation that is random or has effects");
  active_.insert(wanted.begin(), wanted.end());
  Operation* yield = copy_region(builder_, region, arguments);
  Block& block = *yield->block;
  Backpropagation inner(builder_, active_);
  inner.expand(block);
  const Values yielded = take_yielded(builder_, *yield);
  Operation* last = block.last;
  for (size_t i = 0; i < yielded.size(); ++i) inner.accumulate(yielded[i], seeds[i]);
  inner.sweep(last);
  Values gradients;
  for (Value* value : wanted) gradients.push_back(inner.gradient_or_zeros(value));
  return gradients;
}

void Backpropagation::through_branches(const Operation& branch) {
  const Values captures = active_captures(branch);
  Values seeds;
  for (const Value* result : branch.results) seeds.push_back(gradient_of(result));
  OpDescription description{"tensor.if", {branch.operands[0]}};
  for (const Region* region : branch.regions) {
    description.regions.push_back(new_region(
        builder_, {}, [&](const Values&) { return through_region(*region, {}, seeds, captures); }));
  }
  const Operation* backward = builder_.create(std::move(description));
  for (size_t i = 0; i < captures.size(); ++i) accumulate(captures[i], backward->results[i]);
}

void Backpropagation::through_loop(const Operation& loop) {
  const Region& body = *loop.regions[0];
  const Values record = record_turns(builder_, loop);
  const auto any_left = [&](Value* turns) {
    return emit(builder_, "tensor.less", {integer(builder_, 0), turns});
  };

  // The backward loop carries the turns that are left, the gradients of the floats that the loop
  // carries, and the sums for the outer values.
  std::vector<size_t> floats;
  Values initial{any_left(record[0]), record[0]};
  std::vector<const Type*> types{record[0]->type};
  for (const Value* argument : body.arguments) {
    if (!holds_floats(argument)) continue;
    floats.push_back(argument->index);
    initial.push_back(gradient_or_zeros(loop.results[argument->index]));
    types.push_back(argument->type);
  }
  const Values captures = active_captures(loop);
  for (Value* capture : captures) {
    initial.push_back(gradient_or_zeros(capture));
    types.push_back(capture->type);
  }

  Region* backward_body = new_region(builder_, types, [&](const Values& carried) {
    Value* turn = emit(builder_, "tensor.sub", {carried[0], integer(builder_, 1)});
    Values arguments, seeds(body.arguments.size() + 1), wanted;
    for (size_t i = 1; i < record.size(); ++i)
      arguments.push_back(emit(builder_, "tensor.list_get", {record[i], turn}));
    for (size_t i = 0; i < floats.size(); ++i) {
      seeds[floats[i] + 1] = carried[i + 1];
      wanted.push_back(arguments[floats[i]]);
    }
    wanted.insert(wanted.end(), captures.begin(), captures.end());
    Values next = through_region(body, arguments, seeds, wanted);
    for (size_t i = floats.size(); i < next.size(); ++i)
      next[i] = emit(builder_, "tensor.add", {carried[i + 1], next[i]});
    next.insert(next.begin(), {any_left(turn), turn});
    return next;
  });
  const Operation* backward =
      builder_.create({.name = "tensor.while", .operands = initial, .regions = {backward_body}});
  for (size_t i = 0; i < captures.size(); ++i)
    gradients_[captures[i]] = backward->results[1 + floats.size() + i];
  for (size_t i = 0; i < floats.size(); ++i)
    accumulate(loop.operands[floats[i] + 1], backward->results[1 + i]);
}

}  // namespace oarlock::api
