// Each kernel offers its view, and copies when a consumer cannot take it.
#include "drivers/views.hpp"

#include <optional>

#include "drivers/strided_copy.hpp"

namespace oarlock::cpu {
namespace {

class View : public sdk::Kernel {
 public:
  bool view(sdk::AliasQuery& query) const override {
    const Layout layout = locate(query.abi()->operands, query.result());
    return query.offer(layout.strides, layout.offset);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor y = call.result();
    const Layout layout = locate(call.abi()->operands, y);
    copy_strided(call, {y.dims(), y.dtype(), element_address(call.operand(0), layout.offset),
                        layout.strides, y.data(), y.strides()});
  }

 protected:
  // Where the result's elements lie in the first operand.
  virtual Layout locate(const oar_tensor* operands, sdk::Tensor result) const = 0;
};

class TransposeKernel : public View {
 public:
  explicit TransposeKernel(const Transpose& op) : perm_(op.perm), embeds_(op.embeds) {}

  bool embed(sdk::AliasQuery& query) const override {
    sdk::Dims strides = perm_;
    for (size_t axis = 0; axis < perm_.size(); ++axis) {
      strides[perm_[axis]] = query.result().strides()[axis];
    }
    return embeds_ && query.offer(strides);
  }

  void run(const sdk::Call& call) const override {
    if (call.operand(0).data() != call.result().data()) View::run(call);
  }

 private:
  Layout locate(const oar_tensor* operands, sdk::Tensor result) const override {
    Layout layout{result.dims()};
    for (const int64_t axis : perm_) layout.strides.push_back(sdk::Tensor(operands).stride(axis));
    return layout;
  }

  sdk::Dims perm_;
  bool embeds_;
};

class SliceKernel : public View {
 public:
  explicit SliceKernel(const Slice& op) : axes_(op.axes) {}

 private:
  Layout locate(const oar_tensor* operands, sdk::Tensor /*result*/) const override {
    return slice_layout(operands, axes_, operands + 1, operands + 2, operands + 3);
  }

  sdk::Dims axes_;
};

class BroadcastKernel : public View {
  Layout locate(const oar_tensor* operands, sdk::Tensor result) const override {
    return {result.dims(), broadcast_strides(operands, result.rank())};
  }
};

// Empty if the new shape joins axes that do not follow one another in memory.
std::optional<sdk::Dims> reshaped_strides(sdk::Tensor x, Ints dims) {
  if (x.is_dense()) return sdk::dense_strides(dims);
  sdk::Dims strides = sdk::Dims::filled(dims.size(), 1);
  // The evenly spaced run of x's inner axes that has not been given to new axes yet.
  int64_t run = 1, stride = 1;
  auto source = static_cast<int64_t>(x.rank());
  for (size_t axis = dims.size(); axis-- > 0;) {
    while (run % dims[axis] != 0) {
      if (x.dim(--source) == 1) continue;
      if (run == 1) stride = x.stride(source);
      if (x.stride(source) != stride * run) return std::nullopt;
      run *= x.dim(source);
    }
    strides[axis] = stride;
    stride *= dims[axis];
    run /= dims[axis];
  }
  return strides;
}

class ReshapeKernel : public sdk::Kernel {
 public:
  bool view(sdk::AliasQuery& query) const override {
    const auto strides = reshaped_strides(query.operand(0), query.result().dims());
    return strides && query.offer(*strides);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    copy_strided(call, {x.dims(), x.dtype(), x.data(), x.strides(), call.result().data(),
                        sdk::dense_strides(x.dims())});
  }
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Reshape& /*op*/) {
  return std::make_unique<ReshapeKernel>();
}

std::unique_ptr<sdk::Kernel> make_kernel(const Transpose& op) {
  return std::make_unique<TransposeKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const Slice& op) {
  return std::make_unique<SliceKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const Broadcast& /*op*/) {
  return std::make_unique<BroadcastKernel>();
}

}  // namespace oarlock::cpu
