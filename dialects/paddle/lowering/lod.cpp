#include "lowering/lod.hpp"

namespace oarlock::paddle {

Value with_lod(Value x, Value offsets) { return builder()("paddle.with_lod", {x, offsets}); }

Value find_offsets(Value x) {
  if (const Op op = x.producer("paddle.with_lod")) return op.operand(1);
  if (const Op list = x.producer("paddle.combine")) {
    for (const Value element : list.operands()) {
      if (const Op op = element.producer("paddle.with_lod")) return op.operand(1);
    }
  }
  return {};
}

Value offsets_of(Value x) {
  const Value offsets = find_offsets(x);
  return offsets ? offsets : builder()("paddle.missing_lod", {});
}

Value offsets_from_lengths(Value lengths) {
  return pad_axis(running_sum(cast(flatten(lengths), DType::kI64), 0), 0, 1, 0);
}

Value lengths_from_offsets(Value offsets) {
  return slice(offsets, 0, 1, kEnd) - slice(offsets, 0, 0, -1);
}

Sequences::Sequences(Value offsets, const Size& rows)
    : offsets(offsets), lengths(lengths_from_offsets(offsets)) {
  const Value ends = scatter_rows(filled(DType::kI64, {rows + 1}, 0), slice(offsets, 0, 1, kEnd),
                                  Term(1).as(DType::kI64), "add");
  sequence = slice(running_sum(ends, 0), 0, 0, -1);
  // Rows past the last offset belong to no sequence, which this gather reports.
  position = iota(rows) - gather(slice(offsets, 0, 0, -1), sequence, 0);
}

Sequences Sequences::reversed() const {
  Sequences result = *this;
  result.position = gather(lengths, sequence, 0) - 1 - position;
  return result;
}

Size Sequences::longest() const { return Size(reduce_all(lengths, "max")); }

Value Sequences::pad(Value x, const Size& steps, Value fill) const {
  const Value padded = broadcast(fill, joined({dim(lengths, 0), steps}, dims(x, 1)));
  return emit("scatter_nd", {padded, stack({sequence, position}, 1), x});
}

Value Sequences::unpad(Value padded) const {
  return emit("gather_nd", {padded, stack({sequence, position}, 1)});
}

}  // namespace oarlock::paddle
