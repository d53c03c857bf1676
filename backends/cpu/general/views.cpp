// Operators whose result is another way to look at their operand. Each offers that view, and
// copies when a consumer cannot take it.
#include <optional>

#include "general/registration.hpp"
#include "general/strided_copy.hpp"

namespace oarlock::cpu {
namespace {

class View : public sdk::Kernel {
 public:
  explicit View(sdk::KernelSetup& setup) {
    setup.operand_takes(0, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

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

class Transpose : public View {
 public:
  explicit Transpose(sdk::KernelSetup& setup)
      : View(setup),
        perm_(setup.op().ints_attr("perm")),
        embeds_(setup.op().operand(0).producer().is("tensor.attention")) {}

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
  // Attention writes its heads in any order for free. Other producers are better viewed.
  bool embeds_;
};

class Slice : public View {
 public:
  explicit Slice(sdk::KernelSetup& setup) : View(setup), axes_(setup.op().ints_attr("axes")) {}

 private:
  Layout locate(const oar_tensor* operands, sdk::Tensor /*result*/) const override {
    return slice_layout(operands, axes_, operands + 1, operands + 2, operands + 3);
  }

  sdk::Dims axes_;
};

class Broadcast : public View {
 public:
  using View::View;

 private:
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

// Also squeeze and unsqueeze.
class Reshape : public sdk::Kernel {
 public:
  explicit Reshape(sdk::KernelSetup& setup) { setup.operand_takes(0, sdk::kStrided); }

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

void add_views(sdk::Registrar& registrar) {
  for (const char* name : {"tensor.reshape", "tensor.squeeze", "tensor.unsqueeze"}) {
    registrar.add_kernel("cpu", name, create_for_any_dtype<Reshape>);
  }
  registrar.add_kernel("cpu", "tensor.transpose", create_for_any_dtype<Transpose>);
  registrar.add_kernel("cpu", "tensor.slice", create_for_any_dtype<Slice>);
  registrar.add_kernel("cpu", "tensor.broadcast", create_for_any_dtype<Broadcast>);
}

}  // namespace oarlock::cpu
