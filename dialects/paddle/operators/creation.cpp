// Tensors made from attributes and sizes.

#include <algorithm>

#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Dims shape_attr(Op op) {
  const Dims shape = op.ints_attr("shape");
  require(std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; }),
          "the shape ", Ints(shape), " has a negative size");
  return shape;
}

Value full(Op op) {
  const Dims shape = shape_attr(op);
  const DType dtype = dtype_attr(op, DType::kF32);
  const Value element = Term::of(op.attr("value")).as(dtype);
  const int64_t count = element_count(shape);
  if (count > static_cast<int64_t>(Dims::kCapacity)) {
    return broadcast(element, {shape.begin(), shape.end()});
  }
  // Short ones are often axes and sizes, which other lowerings must be able to read.
  const Variable variable = Variable::allocate(dtype, shape);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(variable.tensor().data<std::byte>() + i * size_of(dtype),
                element.constant().tensor().data(), size_of(dtype));
  }
  return builder().constant(variable);
}

Value assign_value(Op op) {
  const Attr values = op.attr("values");
  const DType dtype = dtype_attr(op, DType::kF32);
  if (values.kind() == OAR_ATTR_INTS) return constant(dtype, shape_attr(op), values.as_ints());
  return constant(dtype, shape_attr(op), values.as_floats());
}

Value full_batch_size_like(Op op) {
  const Ints shape = op.ints_attr("shape");
  Sizes sizes(shape.begin(), shape.end());
  const int64_t axis = resolve_axis(op.int_attr("output_dim_idx"), sizes.size());
  sizes[axis] = dim(op.operand(0), op.int_attr("input_dim_idx"));
  return filled(dtype_attr(op, DType::kF32), sizes, Term::of(op.attr("value")));
}

Value arange(Op op) {
  const DType dtype = dtype_attr(op, op.operand(0).dtype());
  const auto bound = [&](size_t index) { return scalar_of(op.operand(index), dtype); };
  return emit("range", {bound(0), bound(1), bound(2)});
}

Value inclusive_range(Op op) {
  const DType dtype = dtype_attr(op, op.operand(0).dtype());
  const auto bound = [&](size_t i) { return cast(scalar_of(op.operand(i), dtype), DType::kF64); };
  const Size count((bound(1) - bound(0)) / bound(2) + 1);
  return cast(bound(0) + iota(count, DType::kF64) * bound(2), dtype);
}

// In float64. The second half counts back from the stop, so both ends are exact.
Value evenly_spaced(Op op, DType dtype) {
  const auto bound = [&](size_t i) { return cast(scalar_of(op.operand(i), dtype), DType::kF64); };
  const Value start = bound(0), stop = bound(1);
  const Size count(op.operand(2));
  const Value index = iota(count, DType::kF64);
  const Value step = (stop - start) / larger(count - 1, 1);
  return select(less(index, larger(count / 2, 1)), start + step * index,
                stop - step * (count - 1 - index));
}

Value one_hot(Op op) {
  const Value x = op.operand(0);
  return cast(equals(unsqueeze(x, {-1}), iota(Size(op.operand(1)), x.dtype())), DType::kF32);
}

Value sequence_mask(Op op) {
  const Value lengths = op.operand(0);
  Size steps(op.operand(1));
  if (!steps.is_known() || steps.number() < 0) {
    steps = Size(select(less(steps.tensor(), 0), reduce_all(lengths, "max"), steps.tensor()));
  }
  return cast(less(iota(steps), unsqueeze(lengths, {-1})),
              dtype_attr(op, DType::kI64, "out_dtype"));
}

Value meshgrid(Op op) {
  Values grids = elements(op.operand(0));
  Sizes sizes;
  for (const Value x : grids) sizes.push_back(product(dims(x)));
  const auto rank = static_cast<int64_t>(grids.size());
  for (int64_t axis = 0; axis < rank; ++axis) {
    grids[axis] = broadcast(along_axis(grids[axis], axis, rank), sizes);
  }
  return combine(grids);
}

Value add_position_encoding(Op op) {
  const Value x = op.operand(0);
  require_rank(x, 3, "x");
  const Size half = dim(x, 2) / 2;
  const Value share = select(equals(half, 1), 1, iota(half, DType::kF64) / (half - 1));
  const Value angle = unsqueeze(iota(dim(x, 1), DType::kF64), {1}) / power(10000, share);
  const Value waves = cast(concat({apply("sin", angle), apply("cos", angle)}, 1), x.dtype());
  return x * op.float_attr("alpha") + waves * op.float_attr("beta");
}

void add_filled(Operators& ops) {
  ops.add("full", R"(; shape: ints, value: any, dtype: string = "float32")", "One repeated value.",
          full);
  ops.add("full_int_array", R"(; value: ints, dtype: string = "int64")", "A list of integers.",
          [](Op op) {
            const Ints values = op.ints_attr("value");
            return constant(dtype_attr(op, DType::kI64), {std::ssize(values)}, values);
          });
  ops.add("assign_value", R"(; shape: ints, dtype: string = "float32", values: any)",
          "A tensor with the listed elements.", assign_value);
  ops.add("full_with_tensor", R"(value, shape; dtype: string = "float32")",
          "`full` with a computed value or shape.", [](Op op) {
            const Value element = scalar_of(op.operand(0), dtype_attr(op, DType::kF32));
            return emit("broadcast", {element, result_shape(op, op.operand(1))});
          });
  ops.add("full_like", "#x, value; dtype?: string", "`full` in the shape of `x`.", [](Op op) {
    const Value x = op.operand(0);
    return broadcast_like(scalar_of(op.operand(1), dtype_attr(op, x.dtype())), x);
  });
  ops.add("full_batch_size_like",
          R"(#input; shape: ints, dtype: string = "float32", value: any, input_dim_idx: int = 0, )"
          "output_dim_idx: int = 0",
          "`full` with one dimension from `input`.", full_batch_size_like);
  ops.add("fill", "#x, value", "`value` in the shape and dtype of `x`.", [](Op op) {
    return broadcast_like(scalar_of(op.operand(1), op.operand(0).dtype()), op.operand(0));
  });
  ops.add("empty", R"(shape; dtype: string = "float32")", "Zeros.", [](Op op) {
    return filled(dtype_attr(op, DType::kF32), sizes_of(result_shape(op, op.operand(0))), 0);
  });
  ops.add("empty_like", "#x; dtype?: string", "Zeros in the shape of `x`.", [](Op op) {
    return broadcast_like(Term(0).as(dtype_attr(op, op.operand(0).dtype())), op.operand(0));
  });
}

}  // namespace

void add_creation(Operators& ops) {
  add_filled(ops);
  for (const char* name : {"assign", "share_data"}) {
    ops.add(name, "x", "`x` itself.", [](Op op) { return op.operand(0); });
  }
  ops.add("arange", "start, end, step; dtype?: string", "Steps from `start` up to `end`.", arange);
  ops.add("memcpy", "x; dst_place_type: int = 0", "`x` itself: a session places its own tensors.",
          [](Op op) { return op.operand(0); });
  ops.add("print",
          R"(in; first_n: int = -1, message: string = "", summarize: int = -1, )"
          "print_tensor_name: bool = true, print_tensor_type: bool = true, "
          "print_tensor_shape: bool = true, print_tensor_layout: bool = true, "
          R"(print_tensor_lod: bool = true, print_phase: string = "BOTH", is_forward: bool = true)",
          "`in` itself. Nothing is printed.", [](Op op) { return op.operand(0); });
  ops.add("range_v2", "start, end, step; dtype?: string", "The same, including `end`.",
          inclusive_range);
  ops.add("linspace", R"(start, stop, number; dtype: string = "float32")",
          "Evenly spaced, with both ends.", [](Op op) {
            const DType dtype = dtype_attr(op, DType::kF32);
            return cast(evenly_spaced(op, dtype), dtype);
          });
  ops.add("logspace", R"(start, stop, num, base; dtype: string = "float32")",
          "`base` to evenly spaced powers.", [](Op op) {
            const DType dtype = dtype_attr(op, DType::kF32);
            return cast(power(scalar_of(op.operand(3), dtype), evenly_spaced(op, dtype)), dtype);
          });
  ops.add("one_hot", "x, num_classes", "Adds an axis that is 1 at each index.", one_hot);
  ops.add("sequence_mask", R"(x, max_len; out_dtype: string = "int64")",
          "Adds an axis that is 1 below each length.", sequence_mask);
  ops.add("add_position_encoding", "x; alpha: float = 1, beta: float = 1",
          "Adds sinusoids of the position to a padded batch.", add_position_encoding);
  ops.add("meshgrid", "inputs", "Spreads each vector along its own axis.", meshgrid);
}

}  // namespace oarlock::paddle
