// Pools.
#include <algorithm>
#include "lowering/window.hpp"

namespace oarlock::onnx {
namespace {

Window pool_window(Node node) {
  const size_t axes = node.ints_attr("kernel_shape").size();
  return padded_window(node, node[0], per_axis(node, "kernel_shape", axes, 1));
}

bool rounds_up(Node node) {
  return node.bool_attr("ceil_mode") && node.string_attr("auto_pad") == "NOTSET";
}

Value pool(Value x, const Window& window, const char* kind, bool ceil, bool count_padding) {
  Attrs attrs = window.attrs();
  attrs.insert(attrs.end(), {{"kind", kind},
                             {"kernel", window.kernel},
                             {"ceil", ceil},
                             {"count_padding", count_padding}});
  Value y = channels_first(emit("pool", {channels_last(x)}, attrs));
  // ONNX drops a last window that would start beyond the image.
  for (size_t axis = 0; ceil && axis < window.axes(); ++axis) {
    const int64_t stride = window.strides[axis];
    if (window.pads[window.axes() + axis] + stride <= window.extent(axis)) continue;
    y = slice(y, axis + 2, 0, (size(x, axis + 2) + (window.pads[axis] + stride - 1)) / stride);
  }
  return y;
}

// The cells under each window along one axis. A cell in the padding repeats the first real one.
Value window_cells(const Window& window, size_t axis, Value length, Value window_count) {
  const Value starts = iota(window_count) * window.strides[axis] - window.pads[axis];
  const Value cells = unsqueeze(starts, {1}) + iota(window.kernel[axis]) * window.dilations[axis];
  const Value is_real = less_equal(0, cells) & less(cells, length);
  return select(is_real, cells, reduce(select(is_real, cells, length - 1), "min", {1}, true));
}

Value indices_of_maxima(Node node, const Window& window, Value pooled) {
  if (window.same) unsupported("Indices with auto_pad and a stride need a fixed image size");
  const Value x = node[0];
  const int64_t rank = rank_of(x);
  Dims order = sequence(0, rank);
  if (node.bool_attr("storage_order")) std::reverse(order.begin() + 2, order.end());
  Value indices =
      transpose(reshape(iota(size_product(x, 0, rank)), gather(shape_of(x), ints(order))), order);
  Value values = x;
  for (int64_t axis = rank - 1; axis >= 2; --axis) {
    const Value cells = window_cells(window, axis - 2, size(x, axis), size(pooled, axis));
    const Value candidates = gather(values, cells, axis);
    const Value best = arg_reduce(candidates, "max", axis + 1, true);
    values = squeeze(gather_elements(candidates, best, axis + 1), {axis + 1});
    indices = squeeze(gather_elements(gather(indices, cells, axis), best, axis + 1), {axis + 1});
  }
  return indices;
}

Values max_pool(Node node) {
  const Window window = pool_window(node);
  const DType dtype = node[0].dtype();
  const Value x = is_float(dtype) ? node[0] : cast(node[0], DType::kF32);
  const Value y = cast(pool(x, window, "max", rounds_up(node), false), dtype);
  if (node.output_count() < 2) return {y};
  return {y, indices_of_maxima(node, window, y)};
}

Value average_pool(Node node) {
  const Window window = pool_window(node);
  const bool count_padding = node.bool_attr("count_include_pad");
  // Without dilations PyTorch, the usual source, settles it: only the declared padding counts.
  if (count_padding && rounds_up(node) && std::ranges::max(window.dilations) > 1) {
    unsupported(
        "with dilations, ceil_mode and count_include_pad, runtimes disagree on the divisor");
  }
  return pool(node[0], window, "mean", rounds_up(node), count_padding);
}

Value powers(Node node) {
  return binary("pow", apply("abs", widened(node[0])), node.int_attr("p"));
}

Value root(Node node, Value sum) {
  return cast(binary("pow", sum, 1.0 / node.float_attr("p")), node[0].dtype());
}

Value norm_pool(Node node) {
  Window window = pool_window(node);
  // Padding in place of rounding up gives every mean the same divisor.
  for (size_t axis = 0; rounds_up(node) && axis < window.axes(); ++axis) {
    int64_t& end = window.pads[window.axes() + axis];
    end = std::min(end + window.strides[axis], window.extent(axis)) - 1;
  }
  return root(node, pool(powers(node), window, "mean", false, true) * element_count(window.kernel));
}

Value over_image(Value x, const char* kind) {
  return reduce(x, kind, sequence(2, rank_of(x)), true);
}

}  // namespace

void add_pooling(Operators& ops) {
  const std::string pool = cat("X; ceil_mode: int = 0, ", kWindowAttrs);
  ops.add("MaxPool", pool + ", storage_order: int = 0", max_pool);
  ops.add("AveragePool", pool + ", count_include_pad: int = 0", average_pool);
  ops.add("LpPool", pool + ", p: int = 2", norm_pool);
  ops.add("GlobalAveragePool", "X", [](Node node) { return over_image(node[0], "mean"); });
  ops.add("GlobalMaxPool", "X", [](Node node) { return over_image(node[0], "max"); });
  ops.add("GlobalLpPool", "X; p: int = 2",
          [](Node node) { return root(node, over_image(powers(node), "sum")); });
}

}  // namespace oarlock::onnx
