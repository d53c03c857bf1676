// Branches, loops and tensor arrays.

#include "lowering/lod.hpp"
#include "lowering/loop.hpp"
#include "oarlock/sdk/kernel.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value condition_of(Value x) { return cast(x, DType::kBool); }

bool is_empty_list(Value x) {
  const Op list = x.producer("tensor.list");
  return list ? list.operands().empty() : x.producer().is("paddle.create_array");
}

Value placeholder(Type type) {
  if (type.is_list()) return emit("list", {}, {{"element", type.element()}});
  require(type.is_tensor(), "expected a tensor or a tensor array, got ", type);
  Sizes sizes;
  for (const int64_t size : type.dims()) sizes.emplace_back(std::max<int64_t>(size, 0));
  return filled(type.dtype(), sizes, 0);
}

// Paddle lets a variable be [] on one path and [1] on another, and an empty array has no rank.
Value conform(Value x, Type wanted) {
  if (wanted.is_list() && is_empty_list(x)) return placeholder(wanted);
  if (!wanted.is_tensor() || !x.type().is_tensor() || x.rank() == wanted.rank()) return x;
  if (x.rank() + wanted.rank() != 1) return x;
  return x.rank() == 0 ? unsqueeze(x, {0}) : squeeze(x, {0});
}

Op yield_of(Block region) {
  require(region.last().is("builtin.yield"), "a region must end in builtin.yield");
  return region.last();
}

void conform_yield(Op yield, size_t index, Type wanted) {
  builder().insert_before(yield);
  builder().set_operand(yield, index, conform(yield.operand(index), wanted));
}

// Has both branches also yield the offsets of each result that has a LoD in either, and gives the
// numbers of those results. Where there is none, the rows are one sequence.
std::vector<size_t> yield_offsets(Block then_region, Block else_region) {
  std::vector<size_t> marked;
  const Op first = yield_of(then_region), second = yield_of(else_region);
  for (size_t i = 0; i < std::min(first.operands().size(), second.operands().size()); ++i) {
    const auto has_lod = [&](Op yield) { return !!yield.operand(i).producer("paddle.with_lod"); };
    if (has_lod(first) || has_lod(second)) marked.push_back(i);
  }
  for (const Op yield : {first, second}) {
    if (marked.empty()) break;
    builder().insert_before(yield);
    Values values(yield.operands().begin(), yield.operands().end());
    for (const size_t i : marked) {
      const Value offsets = find_offsets(values[i]);
      values.push_back(offsets ? offsets : pack({0, dim(values[i], 0)}));
    }
    builder().create("builtin.yield", values);
    builder().erase(yield);
  }
  return marked;
}

Values branch(Value condition, Block then_region, Block else_region) {
  Builder& b = builder();
  const Builder::InsertionPoint outside = b.insertion_point();
  const Op first = yield_of(then_region), second = yield_of(else_region);
  for (size_t i = 0; i < std::min(first.operands().size(), second.operands().size()); ++i) {
    const Value x = first.operand(i), y = second.operand(i);
    if (is_empty_list(x) || (x.type().is_tensor() && x.rank() == 0)) {
      conform_yield(first, i, y.type());
    } else {
      conform_yield(second, i, x.type());
    }
  }
  const std::vector<size_t> marked = yield_offsets(then_region, else_region);
  b.insert_at(outside);
  const Op op = b.create("tensor.if", {condition_of(condition)}, {}, {then_region, else_region});
  const size_t count = op.results().size() - marked.size();
  Values results(op.results().begin(), op.results().begin() + static_cast<ptrdiff_t>(count));
  for (size_t i = 0; i < marked.size(); ++i) {
    results[marked[i]] = with_lod(results[marked[i]], op.result(count + i));
  }
  return results;
}

// An operation without results has to remove itself.
Values finish(Op op, Values results) {
  if (results.empty()) builder().replace(op, results);
  return results;
}

Block lowered_region(Op op, size_t index) {
  const Block region = builder().take_region(op, index);
  builder().lower_block(region);
  builder().insert_before(op);
  return region;
}

Values lower_if(Op op) {
  const Block then_region = lowered_region(op, 0), else_region = lowered_region(op, 1);
  return finish(op, branch(op.operand(0), then_region, else_region));
}

// A dimension that the file declares holds only where the initial value is sure to have it.
Type carried_type(Type declared, Value initial) {
  if (!declared.is_tensor()) return with_open_dims(declared);
  Dims sizes = declared.dims();
  for (size_t axis = 0; axis < sizes.size() && initial.rank() == sizes.size(); ++axis) {
    if (initial.dims()[axis] != sizes[axis]) sizes[axis] = kUnknownDim;
  }
  return builder().tensor_type(declared.dtype(), sizes);
}

Values lower_while(Op op) {
  Builder& b = builder();
  const Values arguments(op.region(0).arguments().begin(), op.region(0).arguments().end());
  require(op.operands().size() == arguments.size() + 1, "the body takes ", arguments.size(),
          " values, but the loop carries ", op.operands().size() - 1);
  Values operands{condition_of(op.operand(0))};
  for (const Value argument : arguments) {
    operands.push_back(conform(op.operand(operands.size()), argument.type()));
    b.set_type(argument, carried_type(argument.type(), operands.back()));
  }

  const Block body = lowered_region(op, 0);
  const Op yield = yield_of(body);
  require(yield.operands().size() == operands.size(), "the body must yield ", operands.size(),
          " values, not ", yield.operands().size());
  for (size_t i = 0; i < arguments.size(); ++i) conform_yield(yield, i + 1, arguments[i].type());
  b.insert_before(yield);
  b.set_operand(yield, 0, condition_of(yield.operand(0)));
  b.insert_before(op);
  const Op loop = b.create("tensor.while", operands, {}, {body});
  return finish(op, {loop.results().begin(), loop.results().end()});
}

Block region_yielding(Value x) {
  Builder& b = builder();
  const Builder::InsertionPoint outside = b.insertion_point();
  const Block region = b.new_region();
  b.insert_at_end(region);
  b.create("builtin.yield", {x});
  b.insert_at(outside);
  return region;
}

Value select_input(Op op) {
  Value chosen = op.operand(1);
  require(static_cast<bool>(chosen), "there is nothing to select");
  const Value mask = cast(op.operand(0), DType::kI64);
  for (size_t i = 2; i < op.operands().size(); ++i) {
    chosen =
        branch(equals(mask, i - 1), region_yielding(op.operand(i)), region_yielding(chosen))[0];
  }
  return chosen;
}

Value element_at(Value array, Value index) { return emit("list_get", {array, index}); }
Size length_of(Value array) { return Size(apply("list_size", array)); }

Results array_to_tensor(Op op) {
  const Value array = op.operand(0);
  require(array.type().is_list(), "expected a tensor array, got ", array.type());
  const bool stacks = op.bool_attr("use_stack");
  const size_t rank = array.type().element().rank();
  const int64_t axis = resolve_axis(op.int_attr("axis"), rank + (stacks ? 1 : 0));
  const Value joined = emit("list_concat", {array}, {{"axis", axis}, {"stack", stacks}});
  if (axis == static_cast<int64_t>(rank)) return joined;
  const Size count = length_of(array);
  const Values sizes = repeat(count, {pack({})}, [&](Value step, const Values& state) {
    return Values{concat({state[0], dim(element_at(array, step), axis).tensor()}, 0)};
  });
  return {joined, cast(sizes[0], DType::kI32)};
}

Results array_pop(Op op) {
  const Value array = op.operand(0);
  const Size count = length_of(array);
  const Value index =
      Term(op.int_attr("index") < 0 ? count + op.int_attr("index") : Size(op.int_attr("index")))
          .as(DType::kI64);
  const Values rest =
      repeat(count - 1, {placeholder(array.type())}, [&](Value step, const Values& kept) {
        return Values{
            appended(kept[0], element_at(array, select(less(step, index), step, step + 1)))};
      });
  return {rest[0], element_at(array, index)};
}

Value slice_array(Op op) {
  const Value array = op.operand(0);
  const Size start = sizes_of(op.operand(1), 1)[0], end = sizes_of(op.operand(2), 1)[0];
  const Value chosen = slice(iota(length_of(array)), 0, start, end);
  return repeat(dim(chosen, 0), {placeholder(array.type())}, [&](Value step, const Values& kept) {
    return Values{appended(kept[0], element_at(array, gather(chosen, step, 0)))};
  })[0];
}

void run_assert(Op, const Call& call) {
  const Tensor condition = call.operand(0);
  require(condition.count() == 1 && condition.element<bool>(0), "the model's assertion failed");
}

// A kernel cannot take the list of tensors that Paddle would print.
Values drop_printed(Op op) {
  if (!op.operand(1)) return {};
  builder().create("paddle.assert", {op.operand(0)});
  return finish(op, {});
}

void add_arrays(Operators& ops) {
  ops.add_sequence("slice_array", "input, starts, ends", "A part of an array.", slice_array);
  ops.add_sequence("create_array", R"(; dtype: string = "float32")", "An empty tensor array.",
                   [](Op op) { return new_list(Term(0).as(dtype_attr(op, DType::kF32))); });
  ops.add_sequence(
      "array_write", "array, x, i", "The array with `x` at `i`, at most its length.", [](Op op) {
        const Value x = op.operand(1);
        const Value array = is_empty_list(op.operand(0)) ? new_list(x) : op.operand(0);
        require(array.type().is_list(), "expected a tensor array, got ", array.type());
        return emit("list_set", {array, op.operand(2), conform(x, array.type().element())});
      });
  ops.add_sequence("array_read", "array, i", "One tensor of an array.",
                   [](Op op) { return element_at(op.operand(0), op.operand(1)); });
  ops.add_sequence("slice_array_dense", "input, starts", "One tensor of an array.",
                   [](Op op) { return element_at(op.operand(0), int_tensor(op.operand(1))); });
  ops.add_sequence("array_length", "x", "The length of an array, as int64[1].",
                   [](Op op) { return length_of(op.operand(0)).tensor(); });
  ops.add_sequence("array_pop", "input; index: int = -1 -> array, out",
                   "An array without one tensor, and that tensor.", array_pop);
  ops.add_sequence("assign_array", "x", "The array itself.", [](Op op) { return op.operand(0); });
  ops.add_sequence("array_to_tensor", "x; axis: int = 0, use_stack: bool = false -> out, out_index",
                   "Joins an array's tensors.", array_to_tensor);
}

}  // namespace

void add_control_flow(Operators& ops) {
  ops.add_sequence("if", "cond -> results* {then, else}", "Runs one of two regions.", lower_if);
  ops.add_sequence("while", "cond, vars* -> results* {body}",
                   "Repeats a region, which yields the next condition and variables.", lower_while);
  ops.add_sequence("select_input", "mask, xs*", "The operand that `mask` numbers.", select_input);
  ops.add_sequence("undefined", "; type: type",
                   "Not Paddle's: a variable that nothing has written yet.",
                   [](Op op) { return placeholder(op.type_attr("type")); });
  ops.add_effect("assert", "cond, data?; summarize: int = -1 -> none",
                 "Fails the run unless the condition holds.", run_assert, drop_printed);

  add_arrays(ops);
}

}  // namespace oarlock::paddle
