// Operators on tensors whose rows are sequences, as their LoD divides them.

#include <limits>

#include "lowering/lod.hpp"
#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value combine_rows(Value x, const Sequences& rows, std::string_view reduce) {
  const double start = reduce == "max" ? -std::numeric_limits<double>::infinity() : 0;
  const Value initial = filled(x.dtype(), joined({dim(rows.lengths, 0)}, dims(x, 1)), start);
  return scatter_rows(initial, rows.sequence, x, reduce);
}

Value sequence_pool(Op op) {
  const Value x = op.operand(0);
  const Sequences rows(x);
  const std::string_view kind = op.string_attr("pooltype");
  const Value lengths = cast(along_axis(rows.lengths, 0, rank_of(x)), x.dtype());
  Value y;
  if (kind == "FIRST" || kind == "LAST") {
    const Value at =
        kind == "FIRST" ? slice(rows.offsets, 0, 0, -1) : slice(rows.offsets, 0, 1, kEnd) - 1;
    // The spare row is what an empty sequence at either end reads.
    y = gather(pad_axis(x, 0, 0, 1), at, 0);
  } else {
    y = combine_rows(x, rows, kind == "MAX" ? "max" : "add");
    if (kind == "AVERAGE") y = y / lengths;
    if (kind == "SQRT") y = y / apply("sqrt", lengths);
  }
  return select(equals(lengths, 0), op.float_attr("pad_value"), y);
}

Value sequence_softmax(Op op) {
  const Value x = op.operand(0);
  const Sequences rows(x);
  const Value powers = apply("exp", x - gather(combine_rows(x, rows, "max"), rows.sequence, 0));
  return powers / gather(combine_rows(powers, rows, "add"), rows.sequence, 0);
}

Value sequence_reverse(Op op) {
  const Value x = op.operand(0);
  const Sequences rows(x);
  return gather(x, gather(rows.offsets, rows.sequence, 0) + rows.reversed().position, 0);
}

// [rows, taps, features]: each row's neighbours at these distances, and zeros outside its sequence.
Value neighbours(Value x, const Sequences& rows, Value shifts) {
  require_rank(x, 2, "x");
  const Value position = unsqueeze(rows.position, {1}) + shifts;
  const Value length = unsqueeze(gather(rows.lengths, rows.sequence, 0), {1});
  const Value at =
      select(less_equal(0, position) & less(position, length), positions(x, 0) + shifts, -1);
  return gather(pad_axis(x, 0, 0, 1), at, 0);
}

Value row_conv(Op op) {
  const Value x = op.operand(0), filter = op.operand(1);
  const bool is_padded = rank_of(x) == 3;
  const Value flat = is_padded ? merge_axes(x, 0, 2) : x;
  const Sequences rows(is_padded ? iota(dim(x, 0) + 1) * dim(x, 1) : offsets_of(x), dim(flat, 0));
  return reshape_like(reduce(neighbours(flat, rows, iota(dim(filter, 0))) * filter, "sum", {1}), x);
}

Value sequence_reshape(Op op) {
  const Value x = op.operand(0);
  const Size width = positive_attr(op, "new_dim");
  return with_lod(reshape(x, {product(dims(x)) / width, width}), offsets_of(x) * dim(x, 1) / width);
}

Value sequence_conv(Op op) {
  if (op.bool_attr("padding_trainable") || op.int_attr("context_stride") != 1) {
    unsupported("trainable padding and context strides are not supported");
  }
  const Value x = op.operand(0);
  const Value shifts = iota(positive_attr(op, "context_length")) + op.int_attr("context_start");
  return matmul(merge_axes(neighbours(x, Sequences(x), shifts), 1, 3), op.operand(2));
}

Results sequence_pad(Op op) {
  const Value x = op.operand(0);
  const Sequences rows(x);
  const int64_t steps = op.int_attr("padded_length");
  return {rows.pad(x, steps == -1 ? rows.longest() : steps, op.operand(1)), rows.lengths};
}

Sequences sequences_of_lengths(Value lengths) {
  const Value offsets = offsets_from_lengths(lengths);
  return {offsets, Size(pick(offsets, 0, -1))};
}

Value sequence_unpad(Op op) {
  const Value x = op.operand(0);
  const Sequences rows = sequences_of_lengths(op.operand(1));
  return with_lod(rows.unpad(rank_of(x) == 2 ? unsqueeze(x, {2}) : x), rows.offsets);
}

Value sequence_expand_as(Op op) {
  const Sequences rows(op.operand(1));
  return with_lod(gather(op.operand(0), rows.sequence, 0), rows.offsets);
}

Value sequence_expand(Op op) {
  const Value x = op.operand(0);
  if (op.int_attr("ref_level") > 0) unsupported("only one level of LoD is supported");
  const Sequences copies(op.operand(1));
  const Value offsets = find_offsets(x);
  if (!offsets) return gather(x, copies.sequence, 0);
  const Sequences rows =
      sequences_of_lengths(gather(lengths_from_offsets(offsets), copies.sequence, 0));
  const Value starts = gather(gather(offsets, copies.sequence, 0), rows.sequence, 0);
  return with_lod(gather(x, starts + rows.position, 0), rows.offsets);
}

Value sequence_concat(Op op) {
  const Values parts = elements(op.operand(0));
  Values sequence;
  Value offsets;
  for (const Value x : parts) {
    const Sequences rows(x);
    sequence.push_back(rows.sequence);
    offsets = offsets ? offsets + rows.offsets : rows.offsets;
  }
  const Value keys = concat(sequence, 0);
  return with_lod(gather(concat(parts, 0), top_k(keys, dim(keys, 0), 0, false)[1], 0), offsets);
}

Value lod_reset(Op op) {
  const Value y = op.operand(1);
  if (!y) return with_lod(op.operand(0), builder().ints(op.ints_attr("target_lod")));
  const Value offsets = find_offsets(y);
  return with_lod(op.operand(0), offsets ? offsets : cast(flatten(y), DType::kI64));
}

Value im2sequence(Op op) {
  if (op.operand(1)) unsupported("a size for each image is not supported");
  const Value x = op.operand(0);
  require_rank(x, 4, "x");
  const Patches patches(dim(x, 2), dim(x, 3), ints_attr(op, "kernels", 2),
                        ints_attr(op, "strides", 2), {1, 1}, ints_attr(op, "paddings", 4));
  const Value windows = transpose(merge_axes(patches.read(x), 1, 3), {0, 2, 1});
  return with_lod(merge_axes(windows, 0, 2), iota(dim(x, 0) + 1) * dim(windows, 1));
}

}  // namespace

void add_sequences(Operators& ops) {
  ops.add_sequence("sequence_pool",
                   "x; is_test: bool = false, pooltype: AVERAGE|SUM|SQRT|MAX|FIRST|LAST = "
                   "\"AVERAGE\", pad_value: float = 0 -> out, max_index",
                   "One row for each sequence.", sequence_pool);
  ops.add("sequence_softmax", "x", "Softmax within each sequence.", sequence_softmax);
  ops.add("sequence_reverse", "x", "Reverses each sequence.", sequence_reverse);
  ops.add("sequence_conv",
          "x, padding_data?, filter; context_length: int, padding_trainable: bool = false, "
          "context_start: int = 0, context_stride: int = 1",
          "Convolves along each sequence, padded with zeros.", sequence_conv);
  ops.add("row_conv", "x, filter", "Mixes each row with those after it in its sequence.", row_conv);
  ops.add_sequence("sequence_reshape", "x; new_dim: int", "Gives rows another width.",
                   sequence_reshape);
  ops.add_sequence("sequence_pad", "x, pad_value; padded_length: int = -1 -> out, length",
                   "Sequences as a padded batch.", sequence_pad);
  ops.add_sequence("sequence_unpad", "x, length", "A padded batch as sequences.", sequence_unpad);
  ops.add_sequence("sequence_expand", "x, y; ref_level: int = -1",
                   "Repeats each row or sequence by a length of `y`.", sequence_expand);
  ops.add_sequence("sequence_expand_as", "x, y", "Repeats each row by a length of `y`.",
                   sequence_expand_as);
  ops.add_sequence("sequence_concat", "x", "Joins the sequences that share a number.",
                   sequence_concat);
  ops.add_sequence("lod_reset", "x, y?; target_lod: ints = [], append: bool = false",
                   "Gives `x` a new innermost LoD.", lod_reset);
  ops.add_sequence("im2sequence",
                   "x, y?; kernels: ints, strides: ints = [1, 1], paddings: ints = [0, 0, 0, 0], "
                   "out_stride: ints = [1, 1]",
                   "Each image's patches as a sequence. Without `y`.", im2sequence);
}

}  // namespace oarlock::paddle
