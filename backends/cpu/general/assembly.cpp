// Operators that put their result together from parts, in place where they can.
#include "general/registration.hpp"
#include "general/strided_copy.hpp"

namespace oarlock::cpu {
namespace {

class Concat : public sdk::Kernel {
 public:
  explicit Concat(sdk::KernelSetup& setup) : axis_(setup.op().int_attr("axis")) {
    for (size_t i = 0; i < setup.op().operands().size(); ++i) setup.operand_takes(i, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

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

class UpdateSlice : public sdk::Kernel {
 public:
  explicit UpdateSlice(sdk::KernelSetup& setup) : axes_(setup.op().ints_attr("axes")) {
    setup.operand_takes(0, sdk::kStrided | sdk::kOverwritable);
    setup.operand_takes(1, sdk::kStrided);
  }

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

class Tile : public sdk::Kernel {
 public:
  explicit Tile(sdk::KernelSetup& setup) { setup.operand_takes(0, sdk::kStrided); }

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

void add_assembly(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.concat", create_for_any_dtype<Concat>);
  registrar.add_kernel("cpu", "tensor.update_slice", create_for_any_dtype<UpdateSlice>);
  registrar.add_kernel("cpu", "tensor.tile", create_for_any_dtype<Tile>);
}

}  // namespace oarlock::cpu
