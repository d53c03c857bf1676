#include "drivers/strided_copy.hpp"

#include "drivers/loop_nest.hpp"
#include "micro/copy.hpp"
#include "micro/isa.hpp"
#include "oarlock/sdk/slice.hpp"

namespace oarlock::cpu {

Layout slice_layout(sdk::Tensor whole, Ints axes, sdk::Tensor starts, sdk::Tensor ends,
                    sdk::Tensor steps) {
  Layout layout{whole.dims(), whole.strides()};
  for (size_t i = 0; i < axes.size(); ++i) {
    const sdk::Slice slice = sdk::resolve_slice(whole.dim(axes[i]), starts.data<int64_t>()[i],
                                                ends.data<int64_t>()[i], steps.data<int64_t>()[i]);
    layout.dims[axes[i]] = slice.count;
    layout.offset += slice.start * whole.stride(axes[i]);
    layout.strides[axes[i]] *= slice.step;
  }
  return layout;
}

sdk::Dims broadcast_strides(sdk::Tensor tensor, size_t rank) {
  sdk::Dims strides;
  for (size_t axis = 0; axis < rank; ++axis) {
    strides.push_back(broadcast_stride(tensor, rank, axis));
  }
  return strides;
}

void copy_strided(const sdk::Call& call, const StridedCopy& copy) {
  constexpr size_t kFrom = 0, kTo = 1;
  PlaneNest<2> nest;
  for (size_t axis = 0; axis < copy.dims.size(); ++axis) {
    nest.outer.add(copy.dims[axis], {copy.from_strides[axis], copy.to_strides[axis]});
  }
  nest.columns = nest.outer.take_innermost();
  // A transposition is fast when the plane holds the contiguous axis of both sides.
  const bool gathers = std::abs(nest.columns.strides[kFrom]) > 1;
  size_t partner = 0;
  while (partner < nest.outer.size() && nest.outer[partner].strides[kFrom] != 1) ++partner;
  nest.rows = gathers && partner < nest.outer.size() ? nest.outer.take(partner)
                                                     : nest.outer.take_innermost();

  const auto size = static_cast<int64_t>(size_of(copy.dtype));
  const CopyKernels& micro = kernels<CopyKernels>();
  nest.for_each_part(
      call, gathers ? 2 : 1, [&](const auto& offsets, int64_t rows, int64_t columns) {
        micro.copy({.from = static_cast<const char*>(copy.from) + offsets[kFrom] * size,
                    .from_row_stride = nest.rows.strides[kFrom],
                    .from_column_stride = nest.columns.strides[kFrom],
                    .to = static_cast<char*>(copy.to) + offsets[kTo] * size,
                    .to_row_stride = nest.rows.strides[kTo],
                    .to_column_stride = nest.columns.strides[kTo],
                    .rows = rows,
                    .columns = columns,
                    .element_size = size});
      });
}

}  // namespace oarlock::cpu
