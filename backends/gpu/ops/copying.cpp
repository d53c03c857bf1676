#include "ops/copying.hpp"

#include "device/movement.hpp"
#include "oarlock/sdk/slice.hpp"
#include "ops/loops.hpp"

namespace oarlock::gpu {
namespace {

// The level along which x is contiguous, if y is so along the innermost and tiles pay. Else 0.
size_t level_to_transpose(const Loops& loops) {
  constexpr int64_t kShortestSide = 8;
  const auto& levels = loops.levels();
  if (levels[0].strides[1] != 1 || std::abs(levels[0].strides[0]) <= 1) return 0;
  for (size_t i = 1; i < levels.size(); ++i) {
    if (levels[i].strides[0] == 1 && lesser(levels[0].size, levels[i].size) >= kShortestSide) {
      return i;
    }
  }
  return 0;
}

}  // namespace

Layout sliced(sdk::Tensor tensor, Ints axes, const oar_tensor* bounds) {
  Layout layout = layout_of(tensor);
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto bound = [&](int which) { return sdk::Tensor(bounds + which).data<int64_t>()[i]; };
    const sdk::Slice slice = sdk::resolve_slice(layout.dims[axes[i]], bound(0), bound(1), bound(2));
    layout.offset += slice.start * layout.strides[axes[i]];
    layout.dims[axes[i]] = slice.count;
    layout.strides[axes[i]] *= slice.step;
  }
  return layout;
}

void copy_elements(Stream& stream, sdk::Tensor x, const Layout& from, sdk::Tensor y,
                   const Layout& to) {
  if (sdk::element_count(to.dims) == 0) return;
  Move move{address_of(x, from.offset), address_of(y, to.offset),
            static_cast<int>(size_of(y.dtype()))};
  if (move.x == move.y) return;
  Loops loops(to.dims, {from.strides, to.strides});
  if (const size_t level = level_to_transpose(loops)) {
    const Loops::Level columns = loops.take_level(level), rows = loops.take_level(0);
    return launch_transposition(
        stream, {move, loops.nest<2>(), static_cast<int>(rows.size), static_cast<int>(columns.size),
                 static_cast<int>(rows.strides[0]), static_cast<int>(columns.strides[1])});
  }
  Alignment alignment(move.unit_bytes);
  loops.constrain(alignment.address(move.x), 0);
  loops.constrain(alignment.address(move.y), 1);
  loops.group(alignment.factor());
  loops.rescale(alignment.factor());
  move.unit_bytes = alignment.unit_bytes();
  launch_copy(stream, {move, loops.nest<2>()});
}

}  // namespace oarlock::gpu
