#include "drivers/assembly.hpp"

#include "drivers/strided_copy.hpp"

namespace oarlock::cpu {
namespace {

class ConcatKernel : public sdk::Kernel {
 public:
  explicit ConcatKernel(const Concat& op) : axis_(op.axis) {}

  bool embed(sdk::AliasQuery& query) const override {
    int64_t start = 0;
    for (size_t i = 0; i < query.embedded_operand(); ++i) start += query.operand(i).dim(axis_);
    return query.offer(query.result().strides(), start * query.result().stride(axis_));
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor y = call.result();
    int64_t start = 0;
    for (size_t i = 0; i < call.operand_count(); ++i) {
      const sdk::Tensor part = call.operand(i);
      void* place = element_address(y, start * y.stride(axis_));
      if (part.data() != place) {
        copy_strided(call,
                     {part.dims(), y.dtype(), part.data(), part.strides(), place, y.strides()});
      }
      start += part.dim(axis_);
    }
  }

 private:
  int64_t axis_;
};

class UpdateSliceKernel : public sdk::Kernel {
 public:
  explicit UpdateSliceKernel(const UpdateSlice& op) : axes_(op.axes) {}

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), update = call.operand(1), y = call.result();
    if (x.data() != y.data()) {
      copy_strided(call, {y.dims(), y.dtype(), x.data(), x.strides(), y.data(), y.strides()});
    }
    const Layout part = slice_layout(y, axes_, call.operand(2), call.operand(3), call.operand(4));
    copy_strided(call, {part.dims, y.dtype(), update.data(), broadcast_strides(update, y.rank()),
                        element_address(y, part.offset), part.strides});
  }

 private:
  sdk::Dims axes_;
};

class TileKernel : public sdk::Kernel {
 public:
  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    sdk::Dims dims, strides;
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      dims.append(sdk::Dims{y.dims()[axis] / x.dims()[axis], x.dims()[axis]});
      strides.append(sdk::Dims{0, x.strides()[axis]});
    }
    copy_strided(call, {dims, y.dtype(), x.data(), strides, y.data(), sdk::dense_strides(dims)});
  }
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Concat& op) {
  return std::make_unique<ConcatKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const UpdateSlice& op) {
  return std::make_unique<UpdateSliceKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const Tile& /*op*/) {
  return std::make_unique<TileKernel>();
}

}  // namespace oarlock::cpu
