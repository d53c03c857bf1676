#include "lowering/runtime_axes.hpp"

namespace oarlock::onnx {

Value spread_over_axes(const Term& entries, Value axes, const Term& others, int64_t rank) {
  const Value indices = shape({axes});
  const Value updates = broadcast(entries.value(DType::kI64), shape_of(indices));
  const Value base = broadcast(others.value(updates.dtype()), ints({rank}));
  return emit("scatter_elements", {base, indices, updates}, {{"axis", 0}});
}

Value axis_mask(Value axes, int64_t rank) { return equals(spread_over_axes(1, axes, 0, rank), 1); }

Value squeeze_axes(Value x, Value axes) {
  if (const auto known = known_ints(axes)) return squeeze(x, axes_in(*known, rank_of(x)));
  const Value kept = ints({rank_of(x) - length_of(axes, "the axes")});
  // The sort is stable, so the axes that stay come first and in order.
  const Op order =
      emit_op("top_k", {spread_over_axes(0, axes, 1, rank_of(x)), kept}, {{"axis", 0}});
  return reshape(x, gather(shape_of(x), order.result(1)));
}

Value unsqueeze_axes(Value x, Value axes) {
  const int64_t rank = rank_of(x) + length_of(axes, "the axes");
  if (const auto known = known_ints(axes)) return unsqueeze(x, axes_in(*known, rank));
  const Value is_old = spread_over_axes(0, axes, 1, rank);
  const Value old_axes_so_far = emit("scan", {is_old}, {{"kind", "sum"}, {"axis", 0}});
  return reshape(x, gather(shape({1, shape_of(x)}), old_axes_so_far * is_old));
}

}  // namespace oarlock::onnx
