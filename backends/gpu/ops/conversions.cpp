// Casts, and the operators that bring numbers from the host's shapes onto the device.
#include <algorithm>

#include "device/conversion.hpp"
#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

class CastKernel final : public DeviceKernel {
 public:
  explicit CastKernel(sdk::KernelSetup& setup) {
    setup.operand_takes(0, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const Bounds bounds = bounds_of(y.dtype());
    launch_cast(stream_of(call),
                {source_of(x), target_of(y), Loops(y.dims(), {x.strides(), y.strides()}).nest<2>(),
                 bounds.lowest, bounds.highest});
  }
};

class Range final : public DeviceKernel {
 public:
  explicit Range(sdk::KernelSetup& /*setup*/) {}

  void run(const sdk::Call& call) const override {
    is_float(call.result().dtype()) ? count_in<double>(call) : count_in<int64_t>(call);
  }

 private:
  template <class T>
  static void count_in(const sdk::Call& call) {
    launch_progression(
        stream_of(call),
        Progression<T>{call.operand(0).element<T>(0), call.operand(2).element<T>(0),
                       static_cast<int>(call.result().count()), target_of(call.result())});
  }
};

// Only for a shape that is used as data. One that decides other shapes stays on the host.
class Shape final : public sdk::Kernel {
 public:
  explicit Shape(sdk::KernelSetup& setup) { setup.operand_takes(0, sdk::kStrided); }

  void run(const sdk::Call& call) const override {
    const Ints dims = call.operand(0).dims();
    ShortList list{.count = static_cast<int>(dims.size()), .y = call.result().data<int64_t>()};
    std::ranges::copy(dims, list.values);
    launch_short_list(stream_of(call), list);
  }
};

}  // namespace

void add_conversions(Registry& registry) {
  registry.add_kernel<CastKernel>("tensor.cast", has_real_dtypes);
  registry.add_kernel<Range>("tensor.range", has_real_dtypes);
  registry.add_kernel<Shape>("tensor.shape", any_dtype);
}

}  // namespace oarlock::gpu
