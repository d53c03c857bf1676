#include "extents.hpp"

namespace oarlock::passes {
namespace {

bool is_index_type(DType dtype) { return dtype == DType::kI32 || dtype == DType::kI64; }

// Which element of its first operand a slice or a gather of a list gives at `index`.
std::optional<int64_t> picked_element(Op op, int64_t index) {
  const Value list = op.operand(0);
  const std::optional<Dims> positions = ints_of(op.operand(1));
  if (list.rank() != 1 || list.dim(0) == kUnknownDim || !positions) return {};
  const int64_t size = list.dim(0);
  if (op.is("tensor.slice")) {
    if (ints_of(op.operand(3)) != Dims{1}) return {};
    const int64_t start = (*positions)[0];
    return std::clamp<int64_t>(start < 0 ? start + size : start, 0, size) + index;
  }
  const int64_t position = (*positions)[index];
  if (position < -size || position >= size) return {};
  return position < 0 ? position + size : position;
}

bool keeps_size(Op conv, int64_t axis) {
  const size_t spatial = axis - 1;
  if (conv.ints_attr("strides")[spatial] != 1) return false;
  if (conv.bool_attr("same")) return true;
  const Ints pads = conv.ints_attr("pads");
  const int64_t taps = conv.operand(1).dim(axis);
  return taps != kUnknownDim && pads[spatial] + pads[spatial + pads.size() / 2] ==
                                    (taps - 1) * conv.ints_attr("dilations")[spatial];
}

int64_t count_below(Ints axes, int64_t axis) {
  return std::ranges::count_if(axes, [&](int64_t other) { return other < axis; });
}

// The axis of the first operand that has the size of the result's `axis`.
std::optional<int64_t> source_axis(Op op, int64_t axis) {
  const auto when = [&](bool same) { return same ? std::optional(axis) : std::nullopt; };
  const auto last = static_cast<int64_t>(op.result().rank()) - 1;
  if (op.is("tensor.transpose")) return op.ints_attr("perm")[axis];
  if (op.is("tensor.conv")) return when(axis == 0 || (axis < last && keeps_size(op, axis)));
  if (op.is("tensor.conv_transpose")) return when(axis == 0);
  if (op.is("tensor.pool") || op.is("tensor.adaptive_pool") || op.is("tensor.resize")) {
    return when(axis == 0 || axis == last);
  }
  if (op.is("tensor.concat")) return when(axis != op.int_attr("axis"));
  if (op.is("tensor.slice")) return when(!contains(op.ints_attr("axes"), axis));
  if (op.is("tensor.unsqueeze")) return axis - count_below(op.ints_attr("axes"), axis);
  if (op.is("tensor.squeeze") || op.is("tensor.reduce")) {
    if (op.result().rank() == op.operand(0).rank()) return axis;
    for (const int64_t dropped : sorted(op.ints_attr("axes"))) axis += dropped <= axis ? 1 : 0;
    return axis;
  }
  if (op.is("tensor.reshape")) {
    return when(op.bool_attr("zero_copies") &&
                element_as_extent(op.operand(1), axis) == Extent::fixed(0));
  }
  if (op.is("tensor.matmul")) {
    return when(op.operand(1).rank() == 2 && axis < last && !op.bool_attr("transpose_a"));
  }
  return when(op.is("tensor.softmax") || op.is("tensor.layer_norm") || op.is("tensor.group_norm") ||
              op.is("tensor.scan") || op.is("tensor.update_slice"));
}

}  // namespace

std::optional<Extent> element_as_extent(Value tensor, int64_t index) {
  constexpr int kLongestChain = 32;
  for (int step = 0; step < kLongestChain && is_index_type(tensor.dtype()); ++step) {
    // A slice of unknown length may be shorter than its users assume. A run reports that.
    if (const int64_t count = element_count(tensor.dims()); count >= 0 && index >= count) break;
    if (tensor.is_constant())
      return Extent::fixed(tensor.constant().tensor().element<int64_t>(index));
    const Ints known = tensor.known();
    if (!known.empty() && known[index] != kUnknownElement) return Extent::fixed(known[index]);

    const Op op = tensor.producer();
    if (op.is("tensor.shape")) return Extent::of(op.operand(0), index);
    if (op.is("tensor.concat") && tensor.rank() == 1 && tensor.dim(0) != kUnknownDim) {
      for (const Value part : op.operands()) {
        tensor = part;
        if (index < part.dim(0)) break;
        index -= part.dim(0);
      }
      continue;
    }
    if (op.is("tensor.slice") || op.is("tensor.gather")) {
      const std::optional<int64_t> picked = picked_element(op, index);
      if (!picked) break;
      index = *picked;
    } else if (!op.is("tensor.cast") && !op.is("tensor.squeeze") && !op.is("tensor.unsqueeze") &&
               !op.is("tensor.reshape")) {
      break;
    }
    tensor = op.operand(0);
  }
  return {};
}

Extent ExtentTracer::trace(Extent extent) {
  if (extent.is_fixed()) return extent;
  const std::pair<const void*, int64_t> key(extent.value.abi(), extent.index);
  if (const auto found = origins_.find(key); found != origins_.end()) return found->second;
  const Op op = extent.value.producer();
  if (!op || op.results().size() != 1 || steps_left_ == 0) return extent;
  --steps_left_;
  const Extent origin = trace_producer(op, extent.index).value_or(extent);
  origins_.emplace(key, origin);
  return origin;
}

std::optional<Extent> ExtentTracer::trace_producer(Op op, int64_t axis) {
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE)) return trace_broadcast(op, axis);
  if (op.is("tensor.broadcast")) {
    if (!all_equal(op.operand(0).dims(), 1) || op.operand(0).rank() > 1) return {};
    if (op.operand(1).dim(0) != static_cast<int64_t>(op.result().rank())) return {};
    const std::optional<Extent> size = element_as_extent(op.operand(1), axis);
    return size ? std::optional(trace(*size)) : std::nullopt;
  }
  if (op.is("tensor.reshape")) {
    const std::optional<Extent> size = element_as_extent(op.operand(1), axis);
    if (size && !size->is_fixed()) return trace(*size);
  }
  const std::optional<int64_t> source = source_axis(op, axis);
  return source ? std::optional(trace(Extent::of(op.operand(0), *source))) : std::nullopt;
}

std::optional<Extent> ExtentTracer::trace_broadcast(Op op, int64_t axis) {
  std::optional<Extent> common;
  for (const Value operand : op.operands()) {
    if (!operand) continue;
    const int64_t own_axis = axis - static_cast<int64_t>(op.result().rank() - operand.rank());
    if (own_axis < 0 || operand.dim(own_axis) == 1) continue;
    const Extent origin = trace(Extent::of(operand, own_axis));
    if (common && *common != origin) return {};
    common = origin;
  }
  return common;
}

}  // namespace oarlock::passes
