// The second result of max_pool2d_with_index and max_pool3d_with_index. Most programs drop it, and
// then only the backend's pooling runs.

#include <algorithm>
#include <array>

#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

void indices_rule(ShapeQuery& q) {
  const Tensor x = q.operand(0), pooled = q.operand(1);
  require((x.rank() == 4 || x.rank() == 5) && x.rank() == pooled.rank(), "cannot pool ", x, " to ",
          pooled);
  require(!q.in_run() || equal(x.dims().first(2), pooled.dims().first(2)), "cannot pool ", x,
          " to ", pooled);
  if (!q.op().bool_attr("adaptive")) {
    const size_t axes = x.rank() - 2;
    for (const auto& [name, count] :
         {std::pair("kernel", axes), {"strides", axes}, {"pads", 2 * axes}}) {
      for (const int64_t size : ints_attr(q.op(), name, count)) {
        require(size >= 0 && size < (1 << 30), name, " cannot hold ", size);
      }
    }
  }
  q.set_result(DType::kI32, pooled.dims());
}

struct Range {
  int64_t first, last;
};

// The pixels of each window along an axis. An image counts as a volume of depth 1, whose axis is
// -1.
std::vector<Range> windows_of(Op op, Tensor x, Tensor y, int64_t axis) {
  if (axis < 0) return {{0, 1}};
  const int64_t input = x.dim(2 + axis), output = y.dim(2 + axis);
  std::vector<Range> windows;
  for (int64_t i = 0; i < output; ++i) {
    if (op.bool_attr("adaptive")) {
      windows.push_back({i * input / output, ((i + 1) * input + output - 1) / output});
      continue;
    }
    const int64_t first = i * op.ints_attr("strides")[axis] - op.ints_attr("pads")[axis];
    windows.push_back(
        {std::max<int64_t>(first, 0), std::min(first + op.ints_attr("kernel")[axis], input)});
  }
  return windows;
}

int64_t position_of_maximum(Tensor x, int64_t plane, Range depths, Range rows, Range columns) {
  int64_t best = -1;
  for (int64_t depth = depths.first; depth < depths.last; ++depth) {
    for (int64_t row = rows.first; row < rows.last; ++row) {
      for (int64_t column = columns.first; column < columns.last; ++column) {
        const int64_t at = (depth * x.dim(-2) + row) * x.dim(-1) + column;
        if (best < 0 || x.element<double>(plane + at) > x.element<double>(plane + best)) best = at;
      }
    }
  }
  return best;
}

void run_indices(Op op, const Call& call) {
  const Tensor x = call.operand(0), y = call.result();
  if (y.count() == 0) return;
  require(x.count() > 0, "the image is empty");
  const auto last_axis = static_cast<int64_t>(x.rank()) - 3;
  const std::array windows{windows_of(op, x, y, last_axis - 2), windows_of(op, x, y, last_axis - 1),
                           windows_of(op, x, y, last_axis)};
  const int64_t plane_size = element_count(x.dims().subspan(2));
  auto* out = y.data<int32_t>();
  for (int64_t plane = 0; plane < x.dim(0) * x.dim(1); ++plane) {
    for (const Range depths : windows[0]) {
      for (const Range rows : windows[1]) {
        for (const Range columns : windows[2]) {
          *out++ = static_cast<int32_t>(
              position_of_maximum(x, plane * plane_size, depths, rows, columns));
        }
      }
    }
  }
}

}  // namespace

void add_pool_indices(Operators& ops) {
  ops.add_host(
      "max_pool_indices",
      "x, #pooled; adaptive: bool = false, kernel: ints = [], strides: ints = [], pads: ints = []",
      "Not Paddle's: where the maximum of each window is.", indices_rule, run_indices);
}

}  // namespace oarlock::paddle
