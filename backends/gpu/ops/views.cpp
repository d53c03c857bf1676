// Operators whose result is their operand seen another way. They launch a copy only if a consumer
// cannot take the view.
#include "ops/copying.hpp"
#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

class Restriding : public DeviceKernel {
 public:
  explicit Restriding(sdk::KernelSetup& setup) {
    setup.operand_takes(0, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  bool view(sdk::AliasQuery& query) const override {
    const Layout source = source_layout(query.operand(0), query.result());
    return query.offer(source.strides, source.offset);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    copy_elements(stream_of(call), x, source_layout(x, y), y, layout_of(y));
  }

 protected:
  // The other operands follow `x` in memory.
  virtual Layout source_layout(sdk::Tensor x, sdk::Tensor y) const = 0;
};

class Transpose final : public Restriding {
 public:
  explicit Transpose(sdk::KernelSetup& setup)
      : Restriding(setup),
        perm_(setup.op().ints_attr("perm")),
        follows_attention_(setup.op().operand(0).producer().is("tensor.attention")) {}

  // Attention writes its heads in any order, and a reshape that joins them usually follows.
  bool embed(sdk::AliasQuery& query) const override {
    if (!follows_attention_) return false;
    Dims strides = Dims::filled(perm_.size(), 0);
    for (size_t i = 0; i < perm_.size(); ++i) strides[perm_[i]] = query.result().strides()[i];
    return query.offer(strides);
  }

 private:
  Layout source_layout(sdk::Tensor x, sdk::Tensor y) const override {
    Dims strides;
    for (const int64_t axis : perm_) strides.push_back(x.stride(axis));
    return {y.dims(), strides};
  }

  Dims perm_;
  bool follows_attention_;
};

class Slice final : public Restriding {
 public:
  explicit Slice(sdk::KernelSetup& setup)
      : Restriding(setup), axes_(setup.op().ints_attr("axes")) {}

 private:
  Layout source_layout(sdk::Tensor x, sdk::Tensor /*y*/) const override {
    return sliced(x, axes_, x.abi() + 1);
  }

  Dims axes_;
};

class Broadcast final : public Restriding {
 public:
  using Restriding::Restriding;

 private:
  Layout source_layout(sdk::Tensor x, sdk::Tensor y) const override {
    return {y.dims(), strides_of(x, y.rank())};
  }
};

// Also squeeze and unsqueeze.
class Reshape final : public DeviceKernel {
 public:
  explicit Reshape(sdk::KernelSetup& setup) { setup.operand_takes(0, sdk::kStrided); }

  // A view exists if each new axis lies within one evenly spaced run of the operand.
  bool view(sdk::AliasQuery& query) const override {
    const sdk::Tensor x = query.operand(0);
    Loops runs(x.dims(), {x.strides()});
    Loops::Level run;
    Dims strides = query.result().dims();
    for (size_t axis = strides.size(); axis-- > 0;) {
      const int64_t dim = strides[axis];
      if (run.size == 1) run = runs.take_level(0);
      if (run.size % dim != 0) return false;
      strides[axis] = run.strides[0];
      run.size /= dim;
      run.strides[0] *= dim;
    }
    return query.offer(strides);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    copy_elements(stream_of(call), x, layout_of(x), call.result(),
                  {x.dims(), sdk::dense_strides(x.dims())});
  }
};

}  // namespace

void add_views(Registry& registry) {
  registry.add_kernel<Transpose>("tensor.transpose", any_dtype);
  registry.add_kernel<Slice>("tensor.slice", any_dtype);
  registry.add_kernel<Broadcast>("tensor.broadcast", any_dtype);
  for (const char* name : {"tensor.reshape", "tensor.squeeze", "tensor.unsqueeze"}) {
    registry.add_kernel<Reshape>(name, any_dtype);
  }
}

}  // namespace oarlock::gpu
